// The bound of each of the paper's claims, and their table. docs/claims.md proves the corrections.
#include "schedules/schedules.hpp"
#include "support/format.hpp"
#include "theory/claims.hpp"

namespace twinsgd {
namespace {

/// This and the two that follow are empty if the hypothesis holds, and otherwise say how it fails.
std::string needs_contraction(const SweepPoint& point, double theta) {
  if (point.geometry->alpha == 0) return "needs a strongly convex loss";
  return upper(0).provided("the alignment constant C", point.geometry->alignment(theta), above(0)).unmet;
}

std::string needs_schedule(const SweepPoint& point, const Schedule& schedule, const char* name) {
  const Schedule& own = point.problem->schedule;
  const u64 last = point.problem->steps() - 1;
  // Two schedules of the form min(eta, c / (k + 1)) that agree at both ends agree throughout.
  for (u64 k = 0; k <= last; k += own.list().empty() ? std::max<u64>(last, 1) : 1) {
    if (std::abs(own.at(k) - schedule.at(k)) <= 1e-9 * schedule.at(k)) continue;
    return formatted("needs the step min({:.6g}, {:.6g}/(k+1)) of schedule.kind = {}", schedule.sizes().first,
                     schedule.sizes().c, name);
  }
  return "";
}

std::string needs_metric(const SweepPoint& point, Metric metric) {
  return point.problem->asks(metric) ? "" : formatted("needs the metric {}", name_of(metric));
}

template <class BoundAt>
Bounds at_checkpoints(const SweepPoint& point, double rate, BoundAt bound_at) {
  Bounds bounds;
  for (const StepSums& sums : step_sums(point.problem->schedule, point.problem->checkpoints, rate))
    bounds.push_back(bound_at(sums));
  return bounds;
}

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

Bounds stability_in_H(const SweepPoint& point, Form) { return stability_bound(point, 0); }

/// Eq. 3: the generalisation gap is the mean change of loss on the replaced point.
Bounds gap_equals_stability(const SweepPoint& point, Form) {
  if (point.problem->removes) return {inapplicable("needs neighbour = replace", Side::kEqual)};
  if (point.problem->test_file_rows > 0)
    return {inapplicable("needs test rows that are like the sample's, which test_data need not be",
                         Side::kEqual)};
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

/// At least E[f_S(x_0) - min f_S], by the PL condition at the optimum; equal to it on the quadratic.
double initial_error(const SweepPoint& point) {
  return point.start_excess_risk +
         point.geometry->tau() / (2 * point.geometry->mu * double(point.settings.n));
}

/// Lemma E.1, which is Proposition 4.6 at theta = 1 and Proposition 4.8 at theta = 0.
Bounds risk_bound(const SweepPoint& point, Form form, double theta, const char* schedule, bool as_prop_4_6) {
  const Geometry& g = *point.geometry;
  if (auto unmet = needs_contraction(point, theta); !unmet.empty()) return {inapplicable(unmet)};
  if (auto unmet = needs_schedule(point, risk_bound_schedule(g, theta), schedule); !unmet.empty())
    return {inapplicable(unmet)};
  const auto n = double(point.settings.n);
  const double r = g.contraction_rate(theta);
  const bool printed = form == Form::kPrinted;
  const double smallest_n =
      printed && as_prop_4_6 ? 4 * g.beta / g.alpha * g.kappa() : 8 * g.beta * g.lmax / r;
  // The printed term assumes that the largest eigenvalues of H and of P are 1.
  const double optimisation = g.trace_PMPSigma(0) * (printed ? 1 / (g.facts.H_max * g.P_max) : g.beta / r);
  const double statistical = std::sqrt(g.trace_Minv_Sigma(theta) * g.trace_PMPSigma(theta));
  return at_checkpoints(point, 0, [&](const StepSums& steps) {
    const double rates =
        64 / r * (optimisation / (steps.t + 1) + statistical * (1 / std::sqrt(n * (steps.t + 1)) + 1 / n));
    const double start_up = 2 * std::exp(-g.alpha * g.lmin * steps.total) * initial_error(point);
    return upper(printed ? rates : rates + start_up)
        .provided("the sample size n", n, at_least(smallest_n))
        .provided("t, which must be \"sufficiently large\",", steps.t, at_least(printed ? n : 0))
        .provided("t to be \"sufficiently large\", with the start-up term's share of the bound",
                  printed && start_up > 0 ? start_up / rates : 0, at_most(0.01));
  });
}

Bounds risk_in_Pinv(const SweepPoint& point, Form form) {
  return risk_bound(point, form, 1, "prop-4.6", true);
}
Bounds risk_in_H(const SweepPoint& point, Form form) { return risk_bound(point, form, 0, "prop-4.8", false); }
Bounds risk_in_any_norm(const SweepPoint& point, Form form) {
  return risk_bound(point, form, point.settings.schedule.theta, "lemma-e.1", false);
}

/// Proposition 4.10, with the PL condition in the norm H^-1.
Bounds risk_under_PL(const SweepPoint& point, Form form) {
  if (auto unmet = needs_metric(point, kEmpiricalExcessRisk); !unmet.empty()) return {inapplicable(unmet)};
  const Geometry& g = *point.geometry;
  if (form == Form::kPrinted && g.least_relative_noise() <= 0)
    return {inapplicable("needs Sigma to be invertible")};
  const auto n = double(point.settings.n);
  const double first = g.tau() / (g.mu * n);
  const double second = g.beta * first / (g.mu * n);
  Bound bound =
      form == Form::kPrinted
          ? upper(2 * first + 64 * second)
                .provided("the sample size n", n, at_least(32 * g.beta / g.least_relative_noise()))
          : upper(8 * first + 32 * second).provided("the sample size n", n, at_least(4 * g.beta / g.mu));
  return Bounds(point.problem->checkpoints.size(),
                std::move(bound).plus(2 * g.beta / g.mu, kEmpiricalExcessRisk));
}

/// Lemma D.5. As printed it borrows Lemma 4.4's sum of squared steps, taken here in the norm P^-1.
Bounds optimisation_error(const SweepPoint& point, Form form) {
  const Geometry& g = *point.geometry;
  const bool printed = form == Form::kPrinted;
  if (auto unmet = printed ? needs_contraction(point, 1) : ""; !unmet.empty()) return {inapplicable(unmet)};
  const double trace = g.trace_PMPSigma(0);
  return at_checkpoints(
      point, printed ? g.contraction_rate(1) / 4 : g.lmin * g.mu, [&](const StepSums& steps) {
        const double squares = printed ? steps.decayed_squares : steps.later_decayed_squares;
        return upper(std::exp(-g.lmin * g.mu * steps.total) * initial_error(point) +
                     g.beta / 2 * trace * squares)
            .provided("the step size", point.problem->schedule.largest(), at_most(1 / (g.beta * g.lmax)));
      });
}

template <class BoundAt>
Bounds in_section_5(const SweepPoint& point, const std::string& also_unmet, BoundAt bound_at) {
  if (auto unmet = needs_schedule(point, lower_bound_schedule(*point.geometry), "lemma-5.2"); !unmet.empty())
    return {inapplicable(unmet, Side::kLower)};
  if (!also_unmet.empty()) return {inapplicable(also_unmet, Side::kLower)};
  Bounds bounds;
  for (const u64 t : point.problem->checkpoints) bounds.push_back(bound_at(double(t)));
  return bounds;
}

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

/// Lemma 5.2. This and its corollaries bound the excess risk of a single pass over the quadratic from below.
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
        const double printed = (1 - 1 / g.facts.d) * g.trace_H_Sigma() / g.facts.H_max / (epsilon * t);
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

}  // namespace

Bounds stability_in_Pinv(const SweepPoint& point, Form) { return stability_bound(point, 1); }

const std::vector<Claim>& all_claims() {
  static const Scope multipass = Scope::plain_sgd({}, {WithReplacement{}});
  static const Scope any_pass = Scope::plain_sgd({}, {WithReplacement{}, SinglePass{}});
  static const Scope section_5 = Scope::plain_sgd({Quadratic{}}, {SinglePass{}});
  static const Scope everything;
  static const std::vector<Claim> claims = {
      {"lemma-4.4", kStabilityH, Side::kUpper, false, multipass, stability_in_H},
      {"lemma-4.4", kStabilityPinv, Side::kUpper, false, multipass, stability_in_Pinv},
      {"lemma-5.2", kExcessRisk, Side::kLower, true, section_5, single_pass_lower_bound},
      {"eq-3", kGeneralizationGap, Side::kEqual, false, everything, gap_equals_stability, {kLossStability}},
      {"lemma-4.3",
       kExcessRisk,
       Side::kUpper,
       true,
       any_pass,
       risk_from_stability,
       {kEmpiricalExcessRisk, kStabilityH}},
      {"prop-4.6", kExcessRisk, Side::kUpper, true, multipass, risk_in_Pinv},
      {"prop-4.8", kExcessRisk, Side::kUpper, true, multipass, risk_in_H},
      {"lemma-e.1", kExcessRisk, Side::kUpper, true, multipass, risk_in_any_norm},
      {"prop-4.10", kExcessRisk, Side::kUpper, true, any_pass, risk_under_PL, {kEmpiricalExcessRisk}},
      {"cor-5.3", kExcessRisk, Side::kLower, true, section_5, lower_bound_for_bad_P},
      {"cor-5.4", kExcessRisk, Side::kLower, true, section_5, lower_bound_for_bad_H},
      {"lemma-d.5", kEmpiricalExcessRisk, Side::kUpper, true, multipass, optimisation_error},
      {"theorem-5.1", kExcessRisk, Side::kLower, false, everything, minimax_lower_bound},
  };
  return claims;
}

}  // namespace twinsgd
