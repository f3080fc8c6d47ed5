#include "engine/pilot_run.hpp"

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
  problem.chunk = problem.group;
  problem.sums_squares = problem.linear_control != nullptr;
  const auto trial = std::make_shared<const Problem>(std::move(problem));
  Job job{trial, 0, replicates * trial->group, {}};
  Control running;
  running.asks_to_stop = true;
  cpu.run({&job, 1}, running);

  std::vector<PilotCell> cells(trial->cells(), {Values(replicates), Values(replicates)});
  for (std::size_t i = 0; i < job.moments.size(); ++i) {
    const Moments& own = job.moments[i];
    const bool corrected =
        trial->sums_squares && has_linear_control(trial->metrics[i % trial->metrics.size()]);
    const double value = corrected ? std::sqrt(own.absolute_sum) : own.mean;
    cells[i % cells.size()].values[i / cells.size()] = value;
    cells[i % cells.size()].controls[i / cells.size()] = value - own.mean;
  }
  return cells;
}

}  // namespace twinsgd
