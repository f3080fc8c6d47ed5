#include "theory/claims.hpp"

#include <fmt/format.h>

#include "kernels/cpu/interruption.hpp"

namespace twinsgd {
namespace {

struct Claim {
  const char* name;
  Metric metric;
  bool has_correction;
  Bounds (*bounds)(const Point&, Form);
};

constexpr Claim kClaims[] = {
    {"lemma-4.4", kStabilityH, false, stability_in_H},
    {"lemma-4.4", kStabilityPinv, false, stability_in_Pinv},
    {"lemma-5.2", kExcessRisk, true, single_pass_lower_bound},
    {"eq-3", kGeneralizationGap, false, gap_equals_stability},
    {"lemma-4.3", kExcessRisk, true, risk_from_stability},
    {"prop-4.6", kExcessRisk, true, risk_in_Pinv},
    {"prop-4.8", kExcessRisk, true, risk_in_H},
    {"lemma-e.1", kExcessRisk, true, risk_in_any_norm},
    {"prop-4.10", kExcessRisk, true, risk_under_PL},
    {"cor-5.3", kExcessRisk, true, lower_bound_for_bad_P},
    {"cor-5.4", kExcessRisk, true, lower_bound_for_bad_H},
    {"lemma-d.5", kEmpiricalExcessRisk, true, optimisation_error},
};

}  // namespace

std::vector<ClaimRow> claim_rows(const Point& point) {
  const std::size_t last = point.problem->checkpoints.size() - 1;
  std::vector<ClaimRow> rows;
  for (const Claim& claim : kClaims) {
    if (!point.problem->asks(claim.metric)) continue;
    for (const Form form : {Form::kPrinted, Form::kCorrected}) {
      if (form == Form::kCorrected && !claim.has_correction) continue;
      Bounds bounds = claim.bounds(point, form);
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
    if (const u64 flat = std::min(t, schedule.flat_until); flat > k) {
      take(schedule.eta, double(flat - k));
      k = flat;
    }
    for (; k < t; ++k) {
      if (k % 65536 == 0) stop_if_asked();
      take(schedule.at(k), 1);
    }
    sums.t = double(t);
    all.push_back(sums);
  }
  return all;
}

std::string needs_replacement(const Point& point) {
  return point.problem->single_pass ? "needs sampling with replacement" : "";
}

std::string needs_contraction(const Point& point, double theta) {
  if (point.problem->single_pass) return needs_replacement(point);
  if (point.geometry->alpha == 0) return "needs a strongly convex loss";
  return upper(0).provided("the alignment constant C", point.geometry->alignment(theta), above(0)).unmet;
}

std::string needs_schedule(const Point& point, const Schedule& schedule, const char* name) {
  for (const u64 k : {u64(0), point.problem->steps() - 1}) {
    if (std::abs(point.problem->schedule.at(k) - schedule.at(k)) <= 1e-9 * schedule.at(k)) continue;
    return fmt::format("needs the step min({:.6g}, {:.6g}/(k+1)) of schedule.kind = {}", schedule.eta,
                       schedule.c, name);
  }
  return "";
}

std::string needs_metric(const Point& point, Metric metric) {
  return point.problem->asks(metric) ? "" : fmt::format("needs the metric {}", metric_names()[metric]);
}

}  // namespace twinsgd
