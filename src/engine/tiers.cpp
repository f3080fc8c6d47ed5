#include "engine/tiers.hpp"

namespace twinsgd {
namespace {

/// What is simulated for a problem. Later parts replace the cells of earlier ones.
std::vector<std::shared_ptr<const Problem>> tiers_of(const std::shared_ptr<const Problem>& problem) {
  std::vector<std::shared_ptr<const Problem>> parts = problem->tiers;
  if (problem->runs_itself()) parts.insert(parts.begin(), problem);
  return parts;
}

template <class T>
std::size_t place_among(const std::vector<T>& values, T value) {
  return std::find(values.begin(), values.end(), value) - values.begin();
}

void copy_cells(const Job& part, Job& whole) {
  const Problem& from = *part.problem;
  const Problem& to = *whole.problem;
  const std::size_t rows = part.moments.size() / from.cells();
  const std::size_t first = place_among(to.checkpoints, from.checkpoints[0]);
  whole.moments.resize(rows * to.cells());
  for (std::size_t metric = 0; metric < from.metrics.size(); ++metric) {
    const std::size_t column = place_among(to.metrics, from.metrics[metric]);
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t c = 0; c < from.checkpoints.size(); ++c) {
        whole.moments[row * to.cells() + (first + c) * to.metrics.size() + column] =
            part.moments[row * from.cells() + c * from.metrics.size() + metric];
      }
    }
  }
}

}  // namespace

bool run_with_tiers(Device& device, std::span<Job> jobs, JobSignals& signals) {
  std::vector<Job> wave;
  std::vector<Job*> owners;
  for (Job& job : jobs) {
    for (const auto& part : tiers_of(job.problem)) {
      wave.push_back({part, job.first * part->group, job.count * part->group, job.chunks_per_row});
      owners.push_back(&job);
    }
  }
  if (!device.run(wave, signals)) return false;
  for (std::size_t i = 0; i < wave.size(); ++i) copy_cells(wave[i], *owners[i]);
  return true;
}

u64 pair_steps_with_tiers(const std::shared_ptr<const Problem>& problem) {
  u64 total = 0;
  for (const auto& part : tiers_of(problem))
    total += part->pair_steps(part->group, part->steps()) + part->sample_work();
  return total;
}

}  // namespace twinsgd
