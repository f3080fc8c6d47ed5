#include "problem/rare_events.hpp"

#include <algorithm>
#include <cmath>

#include "problem/dynamics.hpp"

namespace twinsgd {
namespace {

constexpr double kDrawsNeeded = 15;
/// Gaussian rows have at most 8.3. Up to this, the 200 effective replicates that any interval needs are
/// enough.
constexpr double kUsualRarity = 25;

}  // namespace

NeededReplicates replicates_for_rare_rows(const Geometry& geometry, const Problem& problem, bool weighted,
                                          double start_excess_risk) {
  if (!geometry.rare_rows) return {};
  const RareRows& rare = geometry.rare_rows();
  if (std::max(rare.one_in, rare.one_in_near_optimum) <= kUsualRarity) return {};
  // The median, since a rare row makes the largest curvature its own.
  std::vector<double> rates = geometry.s;
  const auto median = rates.begin() + std::ssize(rates) / 2;
  std::nth_element(rates.begin(), median, rates.end());
  const Dynamics dynamics(geometry, problem);
  int fewest_twins = problem.twins;
  for (const auto& tier : problem.tiers) fewest_twins = std::min(fewest_twins, tier->twins * tier->group);
  NeededReplicates most;
  for (const u64 t : problem.checkpoints) {
    const double memory = std::max({1.0, 1 / (problem.schedule.recent(t) * dynamics.speed(t - 1) * *median),
                                    1 / problem.method.average_weight<double>(t - 1)});
    const double remembered = std::min(std::min(double(t), memory) * problem.method.batch, double(problem.n));
    // A twin's value rests on two rows, its original and its replacement, and only once it is hit. Aimed
    // twins share their originals, and averaging them thins the rest of the noise, so a rare row stands out
    // more.
    const double of_twins =
        weighted ? std::min(fewest_twins / 2.0, remembered / 8) : 2 * fewest_twins * remembered / problem.n;
    const double draws =
        std::min(problem.asks_of_base() ? remembered : HUGE_VAL, problem.twins > 0 ? of_twins : HUGE_VAL);
    // The common rows' residuals hide a rare class until the risk, which falls about as 1 / time, nears its
    // least.
    const bool near =
        std::min(start_excess_risk, 1 / (dynamics.flow_time(t) * geometry.lmax)) < geometry.facts.f_star &&
        rare.one_in_near_optimum > rare.one_in;
    const double one_in = near ? rare.one_in_near_optimum : rare.one_in;
    if (const double needed = std::ceil(kDrawsNeeded * one_in / draws);
        one_in > kUsualRarity && needed > most.replicates)
      most = {needed, near ? rare.largest_near_optimum : rare.largest};
  }
  return most;
}

}  // namespace twinsgd
