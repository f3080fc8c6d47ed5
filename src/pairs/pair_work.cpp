#include "pairs/pair_work.hpp"
#include "engine/scheduler.hpp"
#include "engine/workers.hpp"
#include "kernels/core/interruption.hpp"
#include "support/format.hpp"
#include "support/hash.hpp"

namespace twinsgd {

Settings of_plain_pairs(Settings settings) {
  settings.automatic = settings.weighted = settings.chooses_twins = false;
  settings.twins = 1;
  settings.literal = true;
  return settings;
}

Sampler sampler_on_host(const Problem& problem) {
  return make_sampler(problem, problem.method.order, problem.method.batch, problem.pool_rows(),
                      [](const auto& table) { return table.empty() ? nullptr : table.data(); });
}

std::string PairWork::record_of(const std::string& key) const {
  return formatted("{}{} {}", kLasting, backend_.label(), hash_of(key));
}

u64 PairWork::job_size(const Problem& problem, std::size_t numbers_each) const {
  constexpr u64 kMostNumbers = 1 << 22;
  return std::max<u64>(1, std::min(backend_.devices[0]->capacity(problem), kMostNumbers / numbers_each) /
                              problem.chunk) *
         problem.chunk;
}

void PairWork::simulate(Job& like, u64 end, u64 job_size, const std::function<void(const Job&)>& take,
                        const std::function<void()>& save) {
  constexpr std::size_t kMostJobsEach = 16;
  const std::vector<Device*> workers = backend_.workers();
  JobSignals signals;
  const Clock::time_point start = Clock::now();
  const u64 first = like.first;
  const auto tick = [&] {
    const double share = double(like.first - first) / double(end - first);
    const double done = (double(points_done) + share) / double(points);
    if (options_.on_progress)
      options_.on_progress({done,
                            share > 0 ? seconds_since(start) / share * (1 - done) * double(points) : kNoValue,
                            points_done, points});
    return !(options_.should_stop && options_.should_stop());
  };
  for (Clock::time_point saved = start; like.first < end && !signals.stop;) {
    // A round ends after a moment, so that little is lost to a stop.
    const Clock::time_point round = Clock::now();
    std::vector<Job> jobs;
    for (u64 at = like.first;
         at < end && jobs.size() < workers.size() * (backend_.kind == "cuda" ? 1 : kMostJobsEach);
         at += job_size) {
      jobs.push_back(like);
      jobs.back().first = at;
      jobs.back().count = std::min(job_size, end - at);
    }
    std::atomic<std::size_t> next = 0;
    run_workers(
        std::min(workers.size(), jobs.size()), signals,
        [&](std::size_t worker) {
          for (std::size_t i = next++; i < jobs.size() && workers[worker]->run({&jobs[i], 1}, signals) &&
                                       seconds_since(round) < kSecondsBetweenSaves;)
            i = next++;
        },
        tick);
    for (std::size_t i = 0; i < jobs.size() && jobs[i].is_done(); ++i) {
      like.first += jobs[i].count;
      take(jobs[i]);
    }
    if (seconds_since(saved) < kSecondsBetweenSaves && !signals.stop) continue;
    save();
    store_.commit();
    saved = Clock::now();
  }
  summary_.pair_steps += signals.pair_steps;
  summary_.simulation_seconds += seconds_since(start);
  if (signals.stop) throw Interrupted();
}

}  // namespace twinsgd
