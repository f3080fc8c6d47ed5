#include "engine/tiers.hpp"

namespace twinsgd {
namespace {

/// What is simulated for a problem, in order. It is left out itself if its tiers fill every cell.
std::vector<std::shared_ptr<const Problem>> parts_of(const std::shared_ptr<const Problem>& problem) {
  std::vector<std::shared_ptr<const Problem>> parts = problem->tiers;
  if (parts.empty() || problem->asks_risk()) parts.insert(parts.begin(), problem);
  return parts;
}

template <class T>
std::size_t place_among(const std::vector<T>& values, T value) {
  return std::find(values.begin(), values.end(), value) - values.begin();
}

void copy_cells(const Job& part, Job& whole) {
  const Problem& from = *part.problem;
  const Problem& to = *whole.problem;
  const std::size_t chunks = part.moments.size() / from.cells();
  const std::size_t first = place_among(to.checkpoints, from.checkpoints[0]);
  whole.moments.resize(chunks * to.cells());
  for (std::size_t metric = 0; metric < from.metrics.size(); ++metric) {
    const std::size_t column = place_among(to.metrics, from.metrics[metric]);
    for (std::size_t chunk = 0; chunk < chunks; ++chunk) {
      for (std::size_t c = 0; c < from.checkpoints.size(); ++c) {
        whole.moments[chunk * to.cells() + (first + c) * to.metrics.size() + column] =
            part.moments[chunk * from.cells() + c * from.metrics.size() + metric];
      }
    }
  }
}

}  // namespace

bool run_with_tiers(Device& device, std::span<Job> jobs, Control& control) {
  // One part of each job at a time, so that a GPU holds no more than the jobs were sized for.
  for (std::size_t level = 0;; ++level) {
    std::vector<Job> wave;
    std::vector<Job*> owners;
    for (Job& job : jobs) {
      const auto parts = parts_of(job.problem);
      if (level >= parts.size()) continue;
      wave.push_back({parts[level], job.first * parts[level]->group, job.count * parts[level]->group, {}});
      owners.push_back(&job);
    }
    if (wave.empty()) return true;
    if (!device.run(wave, control)) return false;
    for (std::size_t i = 0; i < wave.size(); ++i) copy_cells(wave[i], *owners[i]);
  }
}

u64 pair_steps_with_tiers(const std::shared_ptr<const Problem>& problem) {
  u64 total = 0;
  for (const auto& part : parts_of(problem)) total += part->pair_steps(part->group, part->steps());
  return total;
}

}  // namespace twinsgd
