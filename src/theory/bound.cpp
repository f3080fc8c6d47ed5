#include "theory/bound.hpp"

#include "support/format.hpp"

namespace twinsgd {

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
