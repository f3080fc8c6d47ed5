#include "theory/bound.hpp"

#include "document/formula.hpp"
#include "support/format.hpp"

namespace twinsgd {

std::pair<double, double> MeasuredFormula::value_and_reach(
    const std::vector<std::vector<double>>& choices) const {
  Names known;
  for (const auto& entry : names) known.emplace_back(entry.first);
  Formula formula(text, "conjecture", known);
  for (auto& [name, value] : formula.variables()) value = names.at(name);
  std::size_t mixes = 1;
  for (const std::vector<double>& own : choices) mixes *= own.size();
  double first = 0, reach = 0;
  for (std::size_t mix = 0; mix < mixes; ++mix) {
    for (std::size_t i = 0, rest = mix; i < metrics.size(); rest /= choices[i++].size())
      formula.variables().at(name_of(metrics[i])) = choices[i][rest % choices[i].size()];
    const double value = formula();
    if (mix == 0) first = value;
    reach = std::isfinite(value) ? std::max(reach, std::abs(value - first)) : HUGE_VAL;
  }
  return {first, reach};
}

bool Limit::met_by(double actual) const {
  // The paper's own schedules and witnesses sit exactly on some limits.
  const double rounding = 1e-12 * std::abs(value);
  if (relation[1] != '=') return actual > value + rounding;
  return relation[0] == '>' ? actual >= value - rounding : actual <= value + rounding;
}

Bound&& Bound::plus(double coefficient, Metric metric, double power) && {
  terms.push_back({metric, coefficient, power});
  return std::move(*this);
}

Bound&& Bound::provided(const char* what, double actual, Limit limit) && {
  if (unmet.empty() && !limit.met_by(actual)) {
    unmet = formatted("needs {} {} {:.7g}, but it is {:.7g}", what, limit.relation, limit.value, actual);
  }
  return std::move(*this);
}

}  // namespace twinsgd
