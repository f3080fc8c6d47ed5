// run(): from an experiment to an output folder.

#include "commands/output.hpp"
#include "compare/comparison.hpp"
#include "engine/scheduler.hpp"
#include "kernels/core/interruption.hpp"
#include "kernels/cpu/parallel.hpp"
#include "support/format.hpp"

namespace twinsgd {
namespace {

constexpr double kSecondsOfSurvey = 0.02;
constexpr std::size_t kMostShards = 1'000'000;

/// "cpu" or "cuda", after the first of the plan's points that the store has work for; or else empty.
std::string stored_kind(Store& store, Plan& plan) {
  if (store.empty()) return {};
  for (std::size_t point = plan.first_point(); point < plan.end_point(); ++point) {
    stop_if_asked();
    const std::string label = store.backend_of(plan.key_at(point));
    if (!label.empty()) return label.substr(0, label.find(' '));
  }
  return {};
}

class ProgressMeter {
 public:
  explicit ProgressMeter(Plan& plan) : plan_(plan), surveyed_(plan.first_point()) {}

  Progress read(const Scheduler& scheduler, std::size_t points_done) {
    // The total is summed a slice at a time, so that a huge sweep starts at once.
    for (const Clock::time_point begun = Clock::now();
         surveyed_ < plan_.end_point() && seconds_since(begun) < kSecondsOfSurvey; ++surveyed_)
      planned_ += plan_.pair_steps_of(surveyed_);
    const std::size_t points = plan_.end_point() - plan_.first_point();
    const double total =
        planned_ * double(points) / double(std::max<std::size_t>(1, surveyed_ - plan_.first_point()));
    const auto done = double(scheduler.pair_steps());
    const double left = std::max(0.0, total - scheduler.pair_steps_spared() - done);
    if (points_done == points) return {1, 0, points, points};
    return {done > 0 ? done / (done + left) : 0, done > 0 ? seconds_since(start_) * left / done : kNoValue,
            points_done, points};
  }

 private:
  Plan& plan_;
  std::size_t surveyed_;
  double planned_ = 0;
  Clock::time_point start_ = Clock::now();
};

/// Returns false if it was stopped first.
bool drive(Scheduler& scheduler, Plan& plan, const std::function<void(const FinishedPoint&)>& take,
           const RunOptions& options) {
  ProgressMeter meter(plan);
  std::size_t points_done = 0;
  for (Clock::time_point saved = Clock::now(); !scheduler.done();) {
    if (options.should_stop && options.should_stop()) return false;
    for (const FinishedPoint& point : scheduler.collect()) {
      take(point);
      if (options.shard) scheduler.set_record(point_record(point.conclusion.result.point), point.record);
      ++points_done;
    }
    if (seconds_since(saved) >= kSecondsBetweenSaves) {
      scheduler.save();
      saved = Clock::now();
    }
    if (options.on_progress) options.on_progress(meter.read(scheduler, points_done));
  }
  return true;
}

std::filesystem::path folder_for(const Experiment& experiment, const RunOptions& options) {
  if (!options.out.empty()) return options.out;
  const auto folder = std::filesystem::path("results") / experiment.name();
  return options.shard ? folder / options.shard->folder_name() : folder;
}

void refuse_to_replace_inputs(const std::filesystem::path& folder, Inputs& inputs) {
  std::vector<const char*> tables = {"results.csv", "claims.csv", "points.csv", "best.csv", "ranking.csv"};
  for (const PairTable& table : kPairTables) tables.push_back(table.file);
  for (const auto& input : inputs.file_hashes()) {
    for (const char* name : tables) {
      if (std::error_code absent; std::filesystem::equivalent(input.first, folder / name, absent))
        throw InputError(input.first +
                         " is an input of this run, which would replace it; choose another --out");
    }
  }
}

class Run {
 public:
  Run(const Experiment& experiment, const RunOptions& options) : experiment_(experiment), options_(options) {
    summary_.folder = folder_for(experiment, options);
    summary_.swept_keys = Sweep(experiment).keys();
    summary_.stopped = true;
    record_.name = experiment.name();
    record_.shard = options.shard;
  }

  RunSummary execute() {
    const SetUpCores cores(thread_count(options_.threads));
    BackendHints hints;
    try {
      hints = check();
    } catch (const Interrupted&) {
      return summary_;
    }
    OpenBackend backend = open_backend(options_, hints);
    summary_.backend = backend.kind;
    summary_.device = backend.device;
    // A new store is made only once the back end has opened.
    make_folder(summary_.folder);
    if (!store_) store_.emplace(summary_.folder, Store::Mode::kWrite);
    begin_records();
    Output output(*folder_, summary_.swept_keys, options_);
    Scheduler scheduler(*plan_, std::move(backend), *store_, options_.shard.has_value(),
                        thread_count(options_.threads));
    simulate(scheduler, output);
    if (studies_pairs_ && !summary_.stopped) study_pairs(scheduler.backend(), output);
    if (winners_ && !summary_.stopped) {
      summary_.comparison =
          compare_winners(*plan_, *winners_, scheduler.backend(), *store_, options_, summary_);
      summary_.stopped = !summary_.comparison;
    }
    finish(scheduler, output);
    return summary_;
  }

 private:
  /// All that can refuse the run. It changes nothing.
  BackendHints check() {
    const Interruptible interruptible(options_.should_stop);
    require_free_for_run(folder_.emplace(summary_.folder), summary_.swept_keys,
                         options_.report && !options_.shard);
    if (!head_of(summary_.folder / kStoreName, 1).empty() ||
        std::filesystem::is_symlink(summary_.folder / kStoreName))
      store_.emplace(summary_.folder, Store::Mode::kWrite);
    plan_ = std::make_unique<Plan>(experiment_);
    record_.config = json_of(plan_->sweep().resolved());
    record_.points = plan_->sweep().size();
    if (plan_->compare() && !options_.shard) {
      winners_.emplace(*plan_->compare(), plan_->sweep());
      require_free_for_comparison(*folder_, options_.report);
    }
    plan_->require_a_valid_point();
    if (options_.shard) plan_->split(*options_.shard);
    studies_pairs_ = may_study_pairs(plan_->sweep());
    if (studies_pairs_) require_room_for_pairs(*plan_, *folder_, options_);
    record_.identity = plan_->identity();
    record_.stretch = plan_->stretch();
    BackendHints hints;
    if (options_.backend == Backend::kAuto) hints.workload = workload_of(plan_->sweep(), plan_->inputs());
    refuse_to_replace_inputs(summary_.folder, plan_->inputs());
    if (store_ && options_.backend == Backend::kAuto) hints.stored_kind = stored_kind(*store_, *plan_);
    return hints;
  }

  /// A finished shard stays fit to merge while it is repeated.
  void begin_records() {
    const std::string before = store_->record(kRunRecord).value_or("");
    repeats_shard_ = options_.shard && tells_of_finished(before, record_) &&
                     decode_run(before).summary.device == summary_.device;
    if (repeats_shard_) return;
    store_->clear_records();
    if (options_.shard) store_->set_record(kRunRecord, encode(record_));
  }

  void simulate(Scheduler& scheduler, Output& output) {
    try {
      scheduler.start(summary_.backend == "cuda" ? thread_count(options_.threads) : 0);
      const auto take = [&](const FinishedPoint& point) {
        const PointResult& result = point.conclusion.result;
        output.add(point.conclusion, point.rows);
        if (winners_) winners_->add(result);
        if (studies_pairs_ && result.status != Status::kInvalid && result.status != Status::kPartial)
          statuses_[result.point] = result.status;
      };
      summary_.stopped = !drive(scheduler, *plan_, take, options_);
    } catch (...) {
      scheduler.stop();
      try {
        scheduler.save();
      } catch (const std::exception&) {
        // The first failure is the one to report; the store keeps its last commit.
      }
      throw;
    }
    scheduler.stop();
    scheduler.save();
    summary_.simulation_seconds = scheduler.busy_seconds();
    summary_.pair_steps = scheduler.pair_steps();
  }

  void study_pairs(const OpenBackend& backend, Output& output) {
    const Interruptible interruptible(options_.should_stop);
    PairWork work(backend, *store_, options_, summary_);
    work.points = statuses_.size();
    Clock::time_point saved = Clock::now();
    try {
      for (const auto& [point, status] : statuses_) {
        stop_if_asked();
        output.warn(
            point, output.pair_files().add(*plan_, point, status, work, *store_, options_.shard.has_value()));
        ++work.points_done;
        if (seconds_since(saved) < kSecondsBetweenSaves) continue;
        store_->commit();
        saved = Clock::now();
      }
      if (options_.shard) output.pair_files().list_in(*store_);
    } catch (const Interrupted&) {
      summary_.stopped = true;
    }
    store_->commit();
  }

  /// After a stop, adds the points that remain. False if the folder's files hold more than these would.
  bool add_unfinished(Scheduler& scheduler, Output& output) {
    record_.inputs = plan_->inputs().file_hashes();
    const bool has_results = is_taken(summary_.folder / "results.csv");
    if (tells_of_finished(head_of(summary_.folder / "run.json", SIZE_MAX), record_) && has_results)
      return false;
    // An unfinished sweep has no ranking, or not all of its pairs, to put in place of the folder's.
    if (winners_ && folder_->owns("best.csv")) return false;
    if (studies_pairs_ &&
        std::ranges::any_of(kPairTables, [&](const PairTable& table) { return folder_->owns(table.file); }))
      return false;
    while (!scheduler.done()) {
      const FinishedPoint point = scheduler.collect_as_is();
      if (scheduler.left_work_out() && has_results) return false;
      output.add(point.conclusion, point.rows);
    }
    return true;
  }

  void finish(Scheduler& scheduler, Output& output) {
    if (summary_.stopped && !add_unfinished(scheduler, output)) {
      summary_.warnings = {"the files in " + summary_.folder.string() + " are left as they were"};
      return;
    }
    summary_.warnings = output.warnings();
    record_.inputs = plan_->inputs().file_hashes();
    if (options_.shard && !(repeats_shard_ && summary_.stopped)) {
      store_->set_record(kRunRecord, encode(record_));
      store_->commit();
    }
    output.finish(record_);
  }

  const Experiment& experiment_;
  const RunOptions& options_;
  std::unique_ptr<Plan> plan_;
  RunRecord record_;
  RunSummary& summary_ = record_.summary;
  std::optional<OutputFolder> folder_;
  std::optional<Store> store_;
  std::optional<Winners> winners_;
  std::map<std::size_t, Status> statuses_;  ///< Of the points whose single pairs may be studied.
  bool repeats_shard_ = false, studies_pairs_ = false;
};

}  // namespace

const char* version() { return TWINSGD_VERSION; }

std::string Shard::folder_name() const { return formatted("shard-{}-of-{}", index, count); }

RunSummary run(const Experiment& experiment, const RunOptions& options) {
  if (options.shard && (options.shard->index >= options.shard->count || options.shard->count > kMostShards)) {
    throw InputError(formatted("--shard I/N needs I from 0 to N - 1, and N at most {}", kMostShards));
  }
  return Run(experiment, options).execute();
}

}  // namespace twinsgd
