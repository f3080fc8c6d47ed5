// The library: everything that the command line does. It throws, and never prints or exits.
#pragma once

#include <functional>
#include <optional>

#include "twinsgd/error.hpp"
#include "twinsgd/experiment.hpp"
#include "twinsgd/results.hpp"

namespace twinsgd {

const char* version();

enum class Backend { kAuto, kCpu, kCuda };

/// "auto", "cpu" or "cuda".
Backend backend_named(const std::string& name);

struct Shard {
  std::size_t index = 0;
  std::size_t count = 1;

  /// "shard-I-of-N": where the shard goes by default, within the experiment's folder.
  std::string folder_name() const;
};

struct Progress {
  double fraction = 0;
  double seconds_left = kNoValue;
  std::size_t points_done = 0;
  std::size_t points = 0;
};

/// Every callback is optional, and is called on the caller's thread.
struct RunOptions {
  std::filesystem::path out;  ///< Default: results/<experiment name>.
  Backend backend = Backend::kAuto;
  int threads = 0;           ///< 0: every core that this process may use.
  std::vector<int> devices;  ///< Default: every visible GPU.
  std::optional<Shard> shard;
  bool report = true;

  std::function<void(const Progress&)> on_progress;
  std::function<void(const std::string&)> on_message;
  std::function<void(const PointResult&)> on_point;  ///< In the order of the points.
  std::function<bool()> should_stop;                 ///< Asked about ten times a second.
};

struct RunSummary {
  std::filesystem::path folder;
  std::vector<std::string> swept_keys;
  std::string backend, device;
  bool stopped = false;  ///< Finished work is stored, and the same call resumes.
  double simulation_seconds = 0;
  std::uint64_t pair_steps = 0;
  std::vector<std::string> warnings;
  std::optional<Comparison> comparison = {};  ///< Of a whole run with [compare].
  std::vector<std::string> tables = {};  ///< Those written of quantiles.csv, influence.csv and pairs.csv.
};

/// Runs or resumes an experiment, and writes its output folder.
RunSummary run(const Experiment& experiment, const RunOptions& options = {});

/// Joins the folders of shards, or folders that hold them, into options.out.
RunSummary merge(const std::vector<std::filesystem::path>& shards, const RunOptions& options);

/// What is known of each point without simulating it.
struct Inspection {
  std::vector<std::string> swept_keys;
  /// Estimates hold only `exact` and the planned `replicates`. A claim that applies is inconclusive.
  std::vector<PointResult> points;
  double pair_steps = 0;
  std::vector<std::string> warnings;

  /// {"points": [rows of points.csv]}
  std::string json() const;
};

Inspection inspect(const Experiment& experiment);

using InspectPoint = std::function<void(const std::vector<std::string>& swept_keys, const PointResult&)>;

/// inspect() for a sweep of any size: it hands each point to `on_point` and keeps none. Empty if it was
/// stopped.
std::optional<Inspection> inspect_each(const Experiment& experiment, const InspectPoint& on_point,
                                       const std::function<bool()>& should_stop = {});

ProblemMatrices problem_at(const Experiment& experiment, std::size_t point);

/// The rows of best.csv from exact values. They have no ranks. Empty if it was stopped.
std::optional<Comparison> exact_best(const Experiment& experiment,
                                     const std::function<bool()>& should_stop = {});

/// The instance at which a claim came nearest to being false.
struct SearchResult {
  std::filesystem::path folder;
  std::string claim, form;
  bool stopped = false;
  std::uint64_t instances = 0;  ///< That were tried.
  std::filesystem::path file =
      {};  ///< The instance as an experiment. Empty if it was stopped before it found one.
  std::vector<std::pair<std::string, std::string>> settings = {};  ///< The searched keys, with TOML values.

  /// As the search saw it: value over bound, or the inverse for a lower bound. Unless it is exact, choosing
  /// the largest has biased it upwards.
  double ratio = kNoValue;
  bool exact = false;
  std::uint64_t t = 0;
  std::string metric = {};

  /// From a run of the file, on a fresh seed. There is none if that run diverged.
  std::optional<Judgement> verdict = {};
  std::uint64_t replicates = 0, most_replicates = 0;
  RunSummary run = {};
  /// A sentence for each end of a range at which the instance lies.
  std::vector<std::string> edges = {};
};

/// Searches the ranges of [search] for a conjecture or a claim of the paper, whose `form` is "printed",
/// "corrected" or empty. The default folder is results/<experiment name>-search.
SearchResult search(const Experiment& experiment, const std::string& claim, const std::string& form = {},
                    const RunOptions& options = {});

/// Writes report.html and figures/*.svg from the CSV files of an output folder.
void make_report(const std::filesystem::path& folder);

/// A row of scoreboard.csv.
struct Score {
  std::string claim, form;
  Verdict verdict = Verdict::kInconclusive;
  double ratio = kNoValue;  ///< Of measurement to bound, where it is least in the claim's favour.
  std::string where, note;
};

struct Validation {
  std::filesystem::path folder;
  bool stopped = false;
  std::vector<Score> scores;
};

/// Runs the built-in studies of the named claims, or of all. The default folder is results/validate.
Validation validate(const std::vector<std::string>& claims, bool thorough, const RunOptions& options = {});

}  // namespace twinsgd
