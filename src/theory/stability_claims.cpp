// Claims about stability, and about what it implies.
#include "theory/claims.hpp"

namespace twinsgd {
namespace {

/// Lemma 4.4: on-average parameter stability in the norm M_theta.
Bounds stability_bound(const SweepPoint& point, double theta) {
  if (auto unmet = needs_contraction(point, theta); !unmet.empty()) return {inapplicable(unmet)};
  const Geometry& g = *point.geometry;
  const auto n = double(point.settings.n);
  const double r = g.contraction_rate(theta);
  const double trace = g.trace_PMPSigma(theta);
  const Bound hypotheses = upper(0)
                               .provided("the sample size n", n, at_least(8 * g.beta * g.lmax / r))
                               .provided("the step size", point.problem->schedule.largest(),
                                         at_most(std::min(g.largest_step(theta), 1 / r)));
  if (!hypotheses.unmet.empty()) return {inapplicable(hypotheses.unmet)};
  return at_checkpoints(point, r / 4, [&](const StepSums& steps) {
    const double variance = steps.decayed_squares / (8 * n);
    const double fast_rate = -std::expm1(-steps.total * r / 4) / (n * n * r * r);
    return upper(64 * (variance + fast_rate) * trace);
  });
}

}  // namespace

Bounds stability_in_H(const SweepPoint& point, Form) { return stability_bound(point, 0); }
Bounds stability_in_Pinv(const SweepPoint& point, Form) { return stability_bound(point, 1); }

/// Eq. 3: the generalisation gap is the mean change of loss on the replaced point.
Bounds gap_equals_stability(const SweepPoint& point, Form) {
  if (auto unmet = needs_metric(point, kLossStability); !unmet.empty())
    return {inapplicable(unmet, Side::kEqual)};
  return Bounds(point.problem->checkpoints.size(), Bound{Side::kEqual, 0, {}, {}}.plus(1, kLossStability));
}

/// Lemma 4.3, in the norm H if that is measured and otherwise in P^-1.
Bounds risk_from_stability(const SweepPoint& point, Form form) {
  const Metric stability =
      !point.problem->asks(kStabilityH) && point.problem->asks(kStabilityPinv) ? kStabilityPinv : kStabilityH;
  for (const Metric metric : {kEmpiricalExcessRisk, stability}) {
    if (auto unmet = needs_metric(point, metric); !unmet.empty()) return {inapplicable(unmet)};
  }
  const Geometry& g = *point.geometry;
  const double theta = stability == kStabilityH ? 0 : 1;
  const double noise = std::sqrt(g.trace_Minv_Sigma(theta));
  const double curvature = g.beta * std::pow(g.lmax, theta);
  const Bound bound =
      form == Form::kPrinted
          ? upper(0)
                .plus(2, kEmpiricalExcessRisk)
                .plus(noise / 2, stability, 0.5)
                .plus(4 * curvature, stability)
          : upper(0).plus(1, kEmpiricalExcessRisk).plus(noise, stability, 0.5).plus(curvature, stability);
  return Bounds(point.problem->checkpoints.size(), bound);
}

}  // namespace twinsgd
