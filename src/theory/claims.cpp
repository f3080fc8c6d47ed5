#include "theory/claims.hpp"

#include "document/formula.hpp"
#include "kernels/core/interruption.hpp"
#include "support/contains.hpp"
#include "support/format.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

double value_at(const CheckpointFormula& given, const std::string& name, const StepSums& sums) {
  return name == "t"    ? sums.t
         : name == "T"  ? sums.total
         : name == "T2" ? sums.decayed_squares
                        : given.names.at(name);
}

std::vector<double> values_at(const CheckpointFormula& given, const std::vector<StepSums>& checkpoints) {
  Names names;
  for (const auto& entry : given.names) names.emplace_back(entry.first);
  Formula formula(given.text, given.where, names);
  std::vector<double> values;
  for (const StepSums& sums : checkpoints) {
    for (auto& [name, value] : formula.variables()) value = value_at(given, name, sums);
    values.push_back(formula());
  }
  return values;
}

void add_rows(const SweepPoint& point, const ClaimRow& like, Bounds bounds, std::vector<ClaimRow>& rows) {
  const auto unmet_alike = [&](const Bound& bound) {
    return !bound.unmet.empty() && bound.unmet == bounds.back().unmet;
  };
  if (bounds.size() > 1 && std::ranges::all_of(bounds, unmet_alike))
    bounds = {inapplicable(bounds.back().unmet, bounds.back().side)};
  const std::size_t first = point.problem->checkpoints.size() - bounds.size();
  for (std::size_t i = 0; i < bounds.size(); ++i)
    rows.push_back({like.claim, like.form, like.metric, first + i, std::move(bounds[i])});
}

}  // namespace

Bounds conjectured_bounds(const SweepPoint& point, const Conjecture& conjecture) {
  const std::vector<StepSums> sums = step_sums(point.problem->schedule, point.problem->checkpoints, 0);
  const std::vector<double> values = values_at(conjecture.bound, sums);
  const std::vector<double> met =
      conjecture.provided ? values_at(*conjecture.provided, sums) : std::vector<double>(sums.size(), 1);
  Bounds bounds;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    Bound& bound = bounds.emplace_back(
        Bound{conjecture.side,
              std::isfinite(values[i]) && conjecture.bound.metrics.empty() ? values[i] : kNoValue,
              {},
              {}});
    if (conjecture.provided && !(std::abs(met[i]) > 0)) {
      bound.unmet = "needs " + conjecture.provided->text;
    } else if (!conjecture.bound.metrics.empty()) {
      bound.formula = {conjecture.bound.text, conjecture.bound.names, conjecture.bound.metrics};
      for (auto& [name, value] : bound.formula.names) value = value_at(conjecture.bound, name, sums[i]);
    } else if (!std::isfinite(values[i])) {
      throw InputError(
          formatted("{} gives {} at t = {}; correct it, or rule that out with conjecture.provided",
                    conjecture.bound.where, values[i], sums[i].t));
    }
  }
  return bounds;
}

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
  return std::ranges::any_of(all_claims(),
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

}  // namespace twinsgd
