// The commands. Each returns the exit code.
#pragma once

#include "twinsgd/twinsgd.hpp"

namespace twinsgd::cli {

/// Every command's arguments; each reads those that it declares.
struct Arguments {
  std::string config, copy_of, out, backend = "auto", shard, claim, form;
  std::vector<std::string> settings, names, merge_options;
  std::vector<int> devices;
  int threads = 0;
  std::size_t shards = 0;
  bool json = false, thorough = false, submit = false, no_report = false, best = false;

  Experiment experiment() const { return experiment(read_experiment_file(config)); }
  Experiment experiment(const std::string& text) const;
  /// With messages on stderr, and a stop on Ctrl-C or SIGTERM.
  RunOptions run_options() const;
};

int run_command(const Arguments& arguments);
int merge_command(const Arguments& arguments);
int exact_command(const Arguments& arguments);
int inspect_command(const Arguments& arguments);
int search_command(const Arguments& arguments);
int validate_command(const Arguments& arguments);
int report_command(const Arguments& arguments);
int slurm_command(const Arguments& arguments);
int bench_command(const Arguments& arguments);
int doctor_command(const Arguments& arguments);

}  // namespace twinsgd::cli
