#include "theory/claims.hpp"

#include "kernels/cpu/interruption.hpp"
#include "support/format.hpp"
#include "theory/scope.hpp"

namespace twinsgd {
namespace {

struct Claim {
  const char* name;
  Metric metric;
  Side side;
  bool has_correction;
  const Scope& scope;
  Bounds (*bounds)(const SweepPoint&, Form);
};

const std::vector<Claim>& all_claims() {
  // These are the models whose constants alpha, beta and Sigma are known to meet the paper's assumptions.
  static const std::vector<ModelKind> models = {Quadratic{}, LinearPredictor<Logistic>{}, Warped{}};
  static const Scope multipass = Scope::plain_sgd(models, {WithReplacement{}});
  static const Scope any_pass = Scope::plain_sgd(models, {WithReplacement{}, SinglePass{}});
  static const Scope section_5 = Scope::plain_sgd({Quadratic{}}, {SinglePass{}});
  static const Scope everything;
  static const std::vector<Claim> claims = {
      {"lemma-4.4", kStabilityH, Side::kUpper, false, multipass, stability_in_H},
      {"lemma-4.4", kStabilityPinv, Side::kUpper, false, multipass, stability_in_Pinv},
      {"lemma-5.2", kExcessRisk, Side::kLower, true, section_5, single_pass_lower_bound},
      {"eq-3", kGeneralizationGap, Side::kEqual, false, everything, gap_equals_stability},
      {"lemma-4.3", kExcessRisk, Side::kUpper, true, any_pass, risk_from_stability},
      {"prop-4.6", kExcessRisk, Side::kUpper, true, multipass, risk_in_Pinv},
      {"prop-4.8", kExcessRisk, Side::kUpper, true, multipass, risk_in_H},
      {"lemma-e.1", kExcessRisk, Side::kUpper, true, multipass, risk_in_any_norm},
      {"prop-4.10", kExcessRisk, Side::kUpper, true, any_pass, risk_under_PL},
      {"cor-5.3", kExcessRisk, Side::kLower, true, section_5, lower_bound_for_bad_P},
      {"cor-5.4", kExcessRisk, Side::kLower, true, section_5, lower_bound_for_bad_H},
      {"lemma-d.5", kEmpiricalExcessRisk, Side::kUpper, true, multipass, optimisation_error},
  };
  return claims;
}

}  // namespace

std::vector<ClaimRow> claim_rows(const SweepPoint& point) {
  const std::size_t last = point.problem->checkpoints.size() - 1;
  std::vector<ClaimRow> rows;
  for (const Claim& claim : all_claims()) {
    if (!point.problem->asks(claim.metric)) continue;
    const std::string outside = claim.scope.unmet_by(*point.problem);
    for (const Form form : {Form::kPrinted, Form::kCorrected}) {
      if (form == Form::kCorrected && !claim.has_correction) continue;
      Bounds bounds = outside.empty() ? claim.bounds(point, form) : Bounds{inapplicable(outside, claim.side)};
      if (bounds.size() > 1 && !bounds.back().unmet.empty() && bounds.back().unmet == bounds.front().unmet) {
        bounds = {inapplicable(bounds.back().unmet, bounds.back().side)};
      }
      for (std::size_t i = 0; i < bounds.size(); ++i) {
        rows.push_back({claim.name, form == Form::kPrinted ? "printed" : "corrected", claim.metric,
                        bounds.size() == 1 ? last : i, std::move(bounds[i])});
      }
    }
  }
  return rows;
}

std::vector<StepSums> step_sums(const Schedule& schedule, const std::vector<u64>& checkpoints, double rate) {
  std::vector<StepSums> all;
  StepSums sums;
  u64 k = 0;
  const auto take = [&](double eta, double count) {
    const double decay = std::exp(-rate * eta * count);
    const double series =
        count == 1 || rate == 0 ? count : std::expm1(-rate * eta * count) / std::expm1(-rate * eta);
    sums.total += eta * count;
    sums.later_decayed_squares = decay * sums.later_decayed_squares + eta * eta * series;
    sums.decayed_squares =
        decay * sums.decayed_squares + eta * eta * series * (count == 1 ? decay : std::exp(-rate * eta));
  };
  for (const u64 t : checkpoints) {
    for (u64 end = 0; k < t; k = end) {
      if (k % 65536 == 0) stop_if_asked();
      end = schedule.constant_until(k, t);
      take(schedule.at(k), double(end - k));
    }
    sums.t = double(t);
    all.push_back(sums);
  }
  return all;
}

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

}  // namespace twinsgd
