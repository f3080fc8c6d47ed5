#include "problem/scale.hpp"

#include "kernels/core/moments.hpp"
#include "support/format.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

/// A metric's rough size, if mode j has moved by its noise over the time `time(j)`.
template <class Time>
double size_from_noise(const Geometry& geometry, Metric metric, double H_entry, Time time) {
  double size = 0;
  for (std::size_t j = 0; j < geometry.s.size(); ++j) {
    const double moved = std::sqrt(geometry.noise[j]) * time(j);
    const double point = std::sqrt(geometry.noise[j]) / geometry.s[j];
    size += metric == kStabilityH                          ? moved * moved
            : metric == kStabilityPinv                     ? moved * moved / geometry.s[j]
            : metric == kStabilityI || metric == kDistance ? moved * moved / H_entry
            : metric == kExcessRisk                        ? moved * moved * geometry.space->alpha
            : metric == kEmpiricalExcessRisk               ? point * point / geometry.space->alpha
                                                           : moved * point;
  }
  return size;
}

}  // namespace

double divergence_limit(const Geometry& geometry, const Problem& problem, double start_excess_risk) {
  const double time =
      problem.schedule.total(0, problem.steps()) / (1 - problem.method.linear_rule(0).momentum);
  const double last_step = problem.schedule.recent(problem.steps());
  const bool noisy = *std::max_element(geometry.noise.begin(), geometry.noise.end()) > 0;
  double largest = 0;
  for (const Metric metric : problem.metrics) {
    if (metric == kTestError) continue;
    const double from_start = needs_twins(metric) ? 0 : start_excess_risk;
    const double most =
        from_start + size_from_noise(geometry, metric, geometry.facts.H_min, [&](std::size_t j) {
          return std::min(time, 2 / (geometry.space->alpha * geometry.s[j]));
        });
    const double least = (metric == kExcessRisk ? start_excess_risk : 0) +
                         size_from_noise(geometry, metric, geometry.facts.H_max, [&](std::size_t) {
                           return last_step;
                         }) / (metric == kExcessRisk ? 1 : problem.n);
    if (!(most < 1e80) || (noisy && least < 1e-145)) {
      throw InputError(formatted(
          "model: {} would be {}, where double precision cannot hold its error bars; rescale the start, the "
          "noise or the data towards 1",
          name_of(metric), most < 1e80 ? "below 1e-145" : "above 1e80"));
    }
    largest = std::max(largest, most);
  }
  return largest < 1e-6 * kDivergenceLimit ? kDivergenceLimit : 1e90;
}

}  // namespace twinsgd
