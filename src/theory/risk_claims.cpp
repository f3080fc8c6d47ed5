// Upper bounds on the excess risk and on the optimisation error.
#include "theory/claims.hpp"

namespace twinsgd {
namespace {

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

}  // namespace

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
  if (form == Form::kPrinted && g.least_relative_noise <= 0)
    return {inapplicable("needs Sigma to be invertible")};
  const auto n = double(point.settings.n);
  const double first = g.tau() / (g.mu * n);
  const double second = g.beta * first / (g.mu * n);
  Bound bound =
      form == Form::kPrinted
          ? upper(2 * first + 64 * second)
                .provided("the sample size n", n, at_least(32 * g.beta / g.least_relative_noise))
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

}  // namespace twinsgd
