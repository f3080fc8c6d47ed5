#include "engine/pilot.hpp"

namespace twinsgd {
namespace {

constexpr double kCoefficientSteps = 64;
/// Where the model is exact, as after one update, a coefficient of 1 would leave an interval of no width.
constexpr double kLargestCoefficient = 1 - 1 / kCoefficientSteps;

}  // namespace

double mean_of(const Values& x) { return x.sum() / double(x.size()); }

double covariance_of(const Values& x, const Values& y) {
  return ((x - mean_of(x)) * (y - mean_of(y))).sum() / double(x.size() - 1);
}

double PilotCell::best_coefficient() const {
  const double slope = covariance_of(values, controls) / covariance_of(controls, controls);
  return slope > 0 ? std::round(std::min(slope, kLargestCoefficient) * kCoefficientSteps) / kCoefficientSteps
                   : 0;
}

std::vector<PilotCell> run_pilot(Problem problem, u64 replicates, Device& cpu) {
  problem.tiers.clear();
  problem.seed ^= u64(1) << 63;  // No experiment has such a seed.
  const auto trial = std::make_shared<const Problem>(std::move(problem));
  Job job{trial, 0, replicates * trial->group, {}, Job::kValues};
  JobSignals running;
  running.asks_to_stop = true;
  cpu.run({&job, 1}, running);

  std::vector<PilotCell> cells(trial->cells(), {Values(replicates), Values(replicates)});
  for (std::size_t i = 0; i < job.values.size(); ++i) {
    PilotCell& cell = cells[i % cells.size()];
    const std::size_t replicate = i / cells.size() / trial->group;
    cell.values[replicate] +=
        std::abs(job.values[i]) <= trial->divergence_limit ? job.values[i] / trial->group : NAN;
    if (!job.corrections.empty()) cell.controls[replicate] += job.corrections[i] / trial->group;
  }
  return cells;
}

}  // namespace twinsgd
