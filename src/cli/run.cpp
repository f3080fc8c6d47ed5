// twinsgd run, merge and report: the commands that write the folder of an experiment.
#include <charconv>

#include "cli/commands.hpp"
#include "cli/summary.hpp"
#include "support/format.hpp"

namespace twinsgd::cli {
namespace {

Shard parse_shard(const std::string& text) {
  Shard shard;
  const char* end = text.data() + text.size();
  const auto index = std::from_chars(text.data(), end, shard.index);
  if (index.ec == std::errc() && index.ptr != end && *index.ptr == '/') {
    const auto count = std::from_chars(index.ptr + 1, end, shard.count);
    if (count.ec == std::errc() && count.ptr == end) return shard;
  }
  throw InputError(formatted("--shard must be I/N, such as 0/4, or auto; not \"{}\"", text));
}

/// mpirun comes first, since inside a Slurm job it inherits the batch script's SLURM_PROCID of 0.
Shard shard_from_launcher() {
  for (const auto& [rank, size] : {std::pair("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
                                   {"PMI_RANK", "PMI_SIZE"},
                                   {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}) {
    const char* index = std::getenv(rank);
    const char* count = std::getenv(size);
    if (index != nullptr && count != nullptr) return parse_shard(formatted("{}/{}", index, count));
  }
  throw InputError("--shard auto found no rank; start twinsgd under srun or mpirun, or give --shard I/N");
}

}  // namespace

int run_command(const Arguments& arguments) {
  RunOptions options = arguments.run_options();
  const Experiment experiment = arguments.experiment();
  if (arguments.shard == "auto") {
    options.shard = shard_from_launcher();
    if (!options.out.empty()) options.out /= options.shard->folder_name();
  } else if (!arguments.shard.empty()) {
    options.shard = parse_shard(arguments.shard);
  }
  Summary summary;
  options.on_point = [&](const PointResult& point) { summary.add(point); };
  return summary.print(run(experiment, options));
}

int merge_command(const Arguments& arguments) {
  RunOptions options = arguments.run_options();
  Summary summary;
  options.on_point = [&](const PointResult& point) { summary.add(point); };
  return summary.print(merge({arguments.names.begin(), arguments.names.end()}, options));
}

int report_command(const Arguments& arguments) {
  make_report(arguments.out);
  std::puts((std::filesystem::path(arguments.out) / "report.html").c_str());
  return 0;
}

}  // namespace twinsgd::cli
