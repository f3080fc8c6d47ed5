#include "compare/paired_run.hpp"

#include "engine/merge_tree.hpp"
#include "engine/scheduler.hpp"
#include "engine/workers.hpp"

namespace twinsgd {
namespace {

/// A multiple of every problem's own chunk.
constexpr u64 kPairedChunk = 256;
/// Bounds the memory of one block of replicates.
constexpr u64 kMostHeldValues = 1 << 20;

class Block {
 public:
  Block(const PairedRun& paired, const OpenBackend& backend) : paired_(paired) {
    for (const auto& device : backend.devices)
      workers_.insert(workers_.end(), device->concurrency(), device.get());
    double load = 0;
    for (const auto& problem : paired.problems) {
      // A problem's replicates keep their bits if jobs are cut at its own chunks.
      capacities_.push_back(std::max<u64>(1, backend.devices[0]->capacity(*problem) / problem->chunk) *
                            problem->chunk);
      load += 1.0 / double(capacities_.back());
    }
    const double most = double(kMostHeldValues) / double(paired.problems.size());
    size_ = round_up(u64(std::min(8 * double(workers_.size()) / load, most)) + 1, kPairedChunk);
  }

  u64 size() const { return size_; }

  /// False if it was stopped.
  bool simulate(u64 first, u64 count, JobSignals& signals, const std::function<bool()>& tick) {
    std::vector<Job> jobs;
    std::vector<std::size_t> wave_starts = {0};
    double load = 0;
    for (std::size_t i = 0; i < paired_.problems.size(); ++i) {
      for (u64 done = 0; done < count; done += capacities_[i]) {
        const u64 size = std::min(capacities_[i], count - done);
        const double added = double(size) / double(capacities_[i]);
        if (load + added > 1) {
          wave_starts.push_back(jobs.size());
          load = 0;
        }
        jobs.push_back({paired_.problems[i], first + done, size, {}, Job::kValues});
        load += added;
      }
    }
    wave_starts.push_back(jobs.size());
    std::atomic<std::size_t> next = 1;
    const auto work = [&](std::size_t worker) {
      for (std::size_t end = next++; end < wave_starts.size() && !signals.stop; end = next++)
        workers_[worker]->run({jobs.data() + wave_starts[end - 1], jobs.data() + wave_starts[end]}, signals);
    };
    run_workers(std::min(workers_.size(), wave_starts.size() - 1), signals, work, tick);
    values_.clear();
    for (const Job& job : jobs) {
      for (const double value : job.values)
        values_.push_back(std::abs(value) <= job.problem->divergence_limit ? value : kNoValue);
    }
    return !signals.stop;
  }

  /// Of the replicates that were last simulated.
  void add_moments(u64 first, u64 count, MergeTree& tree) const {
    std::vector<double> differences(kPairedChunk);
    for (u64 done = 0; done < count; done += kPairedChunk) {
      const int size = int(std::min(kPairedChunk, count - done));
      const auto values_of = [&](std::size_t problem) { return &values_[problem * count + done]; };
      const auto summarize = [&](const double* values) {
        return MomentsReducer{size, 1, HUGE_VAL}.summarize({values, nullptr, std::size_t(size), 1}, 0);
      };
      const auto cells = std::make_shared<std::vector<Moments>>();
      for (std::size_t i = 0; i < paired_.problems.size(); ++i) cells->push_back(summarize(values_of(i)));
      for (const auto& [a, b] : paired_.pairs) {
        std::transform(values_of(a), values_of(a) + size, values_of(b), differences.begin(), std::minus());
        cells->push_back(summarize(differences.data()));
      }
      tree.add({first + done, u64(size), cells});
    }
  }

 private:
  const PairedRun& paired_;
  std::vector<Device*> workers_;
  std::vector<u64> capacities_;
  u64 size_ = 0;
  std::vector<double> values_;  ///< [problem][replicate]
};

}  // namespace

std::optional<std::vector<Moments>> PairedRun::run(const OpenBackend& backend, Store& store,
                                                   const RunOptions& options, RunSummary& summary) const {
  if (problems.empty()) return std::vector<Moments>();
  MergeTree tree(kPairedChunk, false);
  for (const Node& node : store.load(key, backend.label(), problems.size() + pairs.size())) tree.add(node);
  if (tree.replicates() == replicates) return tree.total();

  Block block(*this, backend);
  JobSignals signals;
  const Clock::time_point start = Clock::now();
  const u64 stored = tree.replicates();
  const auto tick = [&] {
    const auto done = double(tree.replicates() - stored);
    const auto left = double(replicates - tree.replicates());
    if (options.on_progress)
      options.on_progress(
          {done / (done + left), done > 0 ? seconds_since(start) * left / done : kNoValue, 0, 1});
    return !(options.should_stop && options.should_stop());
  };
  for (Clock::time_point saved = start; tree.replicates() < replicates && !signals.stop;) {
    const u64 first = tree.replicates();
    const u64 count = std::min(block.size(), replicates - first);
    if (block.simulate(first, count, signals, tick)) block.add_moments(first, count, tree);
    if (seconds_since(saved) < 1 && tree.replicates() < replicates && !signals.stop) continue;
    store.save(key, backend.label(), tree.list(), tree.replicates() == replicates);
    store.commit();
    saved = Clock::now();
  }
  summary.pair_steps += signals.pair_steps;
  summary.simulation_seconds += seconds_since(start);
  return tree.replicates() == replicates ? std::optional(tree.total()) : std::nullopt;
}

}  // namespace twinsgd
