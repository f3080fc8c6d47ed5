// Lower bounds on the excess risk of a single pass over the quadratic.
#include "theory/claims.hpp"
#include "theory/scope.hpp"

namespace twinsgd {
namespace {

template <class BoundAt>
Bounds in_section_5(const SweepPoint& point, const std::string& also_unmet, BoundAt bound_at) {
  if (auto unmet = needs_schedule(point, lower_bound_schedule(*point.geometry), "lemma-5.2"); !unmet.empty())
    return {inapplicable(unmet, Side::kLower)};
  if (!also_unmet.empty()) return {inapplicable(also_unmet, Side::kLower)};
  Bounds bounds;
  for (const u64 t : point.problem->checkpoints) bounds.push_back(bound_at(double(t)));
  return bounds;
}

}  // namespace

/// Theorem 5.1, for a run that is the Bayes estimator of a Gaussian prior worth m points, from a start that
/// is as far off as the prior expects. No minimax risk is below a Bayes risk, so one above the bound confirms
/// it.
Bounds minimax_lower_bound(const SweepPoint& point, Form) {
  static const Scope scope = Scope::plain_sgd({Quadratic{}}, {SinglePass{}});
  const Geometry& g = *point.geometry;
  const Problem& problem = *point.problem;
  const auto near = [](double a, double b) { return std::abs(a - b) <= 1e-9 * b; };
  if (!scope.unmet_by(problem).empty() || !near(g.kappa(), 1) || !(point.start_excess_risk > 0)) return {};
  const double m = g.tau() / (2 * g.alpha * point.start_excess_risk);
  for (u64 k = 0; k < problem.steps(); ++k) {
    if (!near(problem.schedule.at(k) * g.alpha * g.lmax, 1 / (double(k + 1) + m))) return {};
  }
  Bounds bounds;
  for (const u64 t : problem.checkpoints) {
    bounds.push_back(lower(0.14 * g.tau() / (g.alpha * double(t)))
                         .provided("t, for the prior to matter little enough,", double(t), above(m / 2.57)));
  }
  return bounds;
}

/// Lemma 5.2.
Bounds single_pass_lower_bound(const SweepPoint& point, Form form) {
  const Geometry& g = *point.geometry;
  const double scale = g.trace_PMPSigma(0) / g.alpha;
  return in_section_5(point, "", [&](double t) -> Bound {
    if (form == Form::kPrinted)
      return lower(scale / (g.lmax * g.lmin * t))
          .provided("t", t, at_least(std::floor(2 * g.kappa() + 1e-9)));
    return lower(scale * std::min(1 / (2 * g.lmax * g.lmax), 2 / (g.lmin * (4 * g.lmax - g.lmin) * t)));
  });
}

/// Corollary 5.3, on the problem rescaled so that the largest eigenvalue of H is 1.
Bounds lower_bound_for_bad_P(const SweepPoint& point, Form form) {
  const Geometry& g = *point.geometry;
  const PreconditionerSpec& P = point.settings.preconditioner;
  const double epsilon = P.parameter;
  const bool applies = P.kind == PreconditionerSpec::Kind::kEpsilon && epsilon <= 1;
  return in_section_5(
      point, applies ? "" : "needs preconditioner = { epsilon = ... }, at most 1", [&](double t) -> Bound {
        const double printed = (1 - 1 / g.facts.d) * g.trace_H_Sigma / g.facts.H_max / (epsilon * t);
        return lower(form == Form::kPrinted ? printed : printed / (2 * g.alpha * g.facts.H_max))
            .provided("t", t, above(4 / epsilon));
      });
}

/// Corollary 5.4, rescaled likewise.
Bounds lower_bound_for_bad_H(const SweepPoint& point, Form form) {
  const Geometry& g = *point.geometry;
  // Sigma is a multiple of H^1/2 q_1 q_1^T H^1/2 exactly when only the fastest modes have noise.
  const bool only_fastest = g.noise_moment(1) > g.lmax * g.noise_moment(0) * (1 - 1e-9);
  const char* unmet = form == Form::kPrinted
                          ? (g.noise_is_leading_vector ? "" : "needs Sigma along q_1 q_1^T")
                          : (only_fastest ? "" : "needs Sigma along H^1/2 q_1 q_1^T H^1/2");
  return in_section_5(point, unmet, [&](double t) -> Bound {
    const double factor = form == Form::kPrinted ? g.facts.H_max : 2 / ((4 - 1 / g.kappa()) * g.alpha);
    return lower(factor * g.kappa() * g.tau() / t).provided("t", t, above(4 * g.kappa()));
  });
}

}  // namespace twinsgd
