#include "theory/claims.hpp"

#include "kernels/cpu/interruption.hpp"
#include "support/contains.hpp"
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
  std::vector<Metric> also_needs = {};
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

void add_rows(const SweepPoint& point, const ClaimRow& like, Bounds bounds, std::vector<ClaimRow>& rows) {
  const auto unmet_alike = [&](const Bound& bound) {
    return !bound.unmet.empty() && bound.unmet == bounds.back().unmet;
  };
  if (bounds.size() > 1 && std::all_of(bounds.begin(), bounds.end(), unmet_alike))
    bounds = {inapplicable(bounds.back().unmet, bounds.back().side)};
  const std::size_t first = point.problem->checkpoints.size() - bounds.size();
  for (std::size_t i = 0; i < bounds.size(); ++i)
    rows.push_back({like.claim, like.form, like.metric, first + i, std::move(bounds[i])});
}

}  // namespace

std::vector<ClaimRow> claim_rows(const SweepPoint& point, std::string_view only) {
  std::vector<ClaimRow> rows;
  for (const Claim& claim : all_claims()) {
    if (!point.problem->asks(claim.metric) || !(only.empty() || only == claim.name)) continue;
    const std::string outside = claim.scope.unmet_by(*point.problem);
    for (const Form form : {Form::kPrinted, Form::kCorrected}) {
      if (form == Form::kCorrected && !claim.has_correction) continue;
      add_rows(point, {claim.name, form == Form::kPrinted ? "printed" : "corrected", claim.metric, 0, {}},
               outside.empty() ? claim.bounds(point, form) : Bounds{inapplicable(outside, claim.side)}, rows);
    }
  }
  for (const Conjecture& conjecture : point.settings.conjectures) {
    if (only.empty() || only == conjecture.name)
      add_rows(point, {conjecture.name, "conjecture", conjecture.metric, 0, {}},
               conjectured_bounds(point, conjecture), rows);
  }
  return rows;
}

Names claim_names() {
  Names names;
  for (const Claim& claim : all_claims()) {
    if (names.empty() || names.back() != claim.name) names.emplace_back(claim.name);
  }
  return names;
}

bool has_correction(std::string_view name) {
  return std::any_of(all_claims().begin(), all_claims().end(),
                     [&](const Claim& claim) { return name == claim.name && claim.has_correction; });
}

std::vector<Metric> metrics_for(std::string_view name, const std::vector<Metric>& measured) {
  std::vector<Metric> all;
  std::vector<Metric> chosen;
  for (const Claim& claim : all_claims()) {
    if (name != claim.name) continue;
    for (auto* metrics : {&all, &chosen}) {
      if (metrics == &chosen && !contains(measured, claim.metric)) continue;
      metrics->push_back(claim.metric);
      metrics->insert(metrics->end(), claim.also_needs.begin(), claim.also_needs.end());
    }
  }
  return chosen.empty() ? all : chosen;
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
