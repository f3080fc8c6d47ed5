// run(): from an experiment to an output folder.
#include <fmt/format.h>

#include "engine/output.hpp"
#include "engine/scheduler.hpp"

namespace twinsgd {
namespace {

constexpr double kSecondsBetweenSaves = 1;
constexpr std::size_t kMostShards = 1'000'000;

bool asked_to_stop(const RunOptions& options) { return options.should_stop && options.should_stop(); }

/// Reading and decomposing cannot be interrupted, so they run on a thread that a stop can abandon.
/// Returns nothing if it was stopped.
std::optional<BackendHints> check_and_split(const std::shared_ptr<Plan>& plan, const RunOptions& options) {
  std::packaged_task<BackendHints()> task([plan, shard = options.shard, backend = options.backend] {
    plan->require_a_valid_point();
    if (shard) plan->split(*shard);
    BackendHints hints;
    if (backend == Backend::kAuto) hints.workload = workload_of(plan->sweep(), plan->inputs());
    return hints;
  });
  std::future<BackendHints> checked = task.get_future();
  std::thread(std::move(task)).detach();
  while (checked.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    if (asked_to_stop(options)) return std::nullopt;
  }
  return checked.get();
}

/// "cpu" or "cuda", after the first of the plan's points that the store has work for; or else empty.
std::string stored_kind(Store& store, Plan& plan, const RunOptions& options) {
  if (options.backend != Backend::kAuto || store.empty()) return {};
  for (std::size_t point = plan.first_point(); point < plan.end_point(); ++point) {
    if (point % 1024 == 1023 && asked_to_stop(options)) break;
    const std::string label = store.backend_of(plan.key_at(point));
    if (!label.empty()) return label.substr(0, label.find(' '));
  }
  return {};
}

class ProgressMeter {
 public:
  explicit ProgressMeter(const Plan& plan) : plan_(plan), surveyed_(plan.first_point()) {}

  Progress read(const Scheduler& scheduler, std::size_t points_done) {
    // The total is summed a slice at a time, so that a huge sweep starts at once.
    for (const std::size_t end = std::min(plan_.end_point(), surveyed_ + 500); surveyed_ < end; ++surveyed_) {
      planned_ += plan_.pair_steps_of(surveyed_);
    }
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
  const Plan& plan_;
  std::size_t surveyed_;
  double planned_ = 0;
  Clock::time_point start_ = Clock::now();
};

/// Returns false if it was stopped first.
bool drive(Scheduler& scheduler, const Plan& plan, Output& output, const RunOptions& options) {
  ProgressMeter meter(plan);
  std::size_t points_done = 0;
  for (Clock::time_point saved = Clock::now(); !scheduler.done();) {
    if (asked_to_stop(options)) return false;
    for (const FinishedPoint& point : scheduler.collect()) {
      output.add(point.conclusion, point.rows);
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

}  // namespace

const char* version() { return TWINSGD_VERSION; }

std::string Shard::folder_name() const { return fmt::format("shard-{}-of-{}", index, count); }

RunSummary run(const Experiment& experiment, const RunOptions& options) {
  if (options.shard && (options.shard->index >= options.shard->count || options.shard->count > kMostShards)) {
    throw InputError(fmt::format("--shard I/N needs I from 0 to N - 1, and N at most {}", kMostShards));
  }
  const auto plan = std::make_shared<Plan>(experiment);
  RunRecord record;
  RunSummary& summary = record.summary;
  summary.folder = folder_for(experiment, options);
  summary.swept_keys = plan->sweep().keys();
  summary.stopped = true;
  std::optional<BackendHints> hints = check_and_split(plan, options);
  if (!hints) return summary;
  // A new store is made only once the back end has opened.
  std::optional<Store> opened;
  if (std::error_code ignored; std::filesystem::exists(summary.folder / kStoreName, ignored))
    hints->stored_kind = stored_kind(opened.emplace(summary.folder, Store::Mode::kWrite), *plan, options);
  OpenBackend backend = open_backend(options, *hints);
  summary.backend = backend.kind;
  summary.device = backend.device;
  record.name = experiment.name();
  record.config = json_of(plan->sweep().resolved());
  record.points = plan->sweep().size();
  record.shard = options.shard;
  record.identity = plan->identity();
  record.stretch = plan->stretch();

  make_folder(summary.folder);
  Store& store = opened ? *opened : opened.emplace(summary.folder, Store::Mode::kWrite);
  store.clear_records();
  if (options.shard) store.set_record(kRunRecord, encode(record));
  Output output(summary.folder, summary.swept_keys, options);
  const int helpers = backend.kind == "cuda" ? thread_count(options.threads) : 0;
  const auto scheduler =
      std::make_shared<Scheduler>(plan, std::move(backend), store, options.shard.has_value());
  try {
    scheduler->start(helpers);
    summary.stopped = !drive(*scheduler, *plan, output, options);
    scheduler->stop();
  } catch (...) {
    scheduler->stop();
    try {
      scheduler->save();
    } catch (const std::exception&) {
      // The first failure is the one to report; the store keeps its last commit.
    }
    throw;
  }
  scheduler->save();
  while (!scheduler->done()) {
    const FinishedPoint point = scheduler->collect_as_is();
    output.add(point.conclusion, point.rows);
  }

  summary.simulation_seconds = scheduler->busy_seconds();
  summary.pair_steps = scheduler->pair_steps();
  summary.warnings = output.warnings();
  record.inputs = plan->inputs().file_hashes();
  if (options.shard) {
    store.set_record(kRunRecord, encode(record));
    store.commit();
  }
  output.finish(record);
  return summary;
}

}  // namespace twinsgd
