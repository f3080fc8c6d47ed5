#include "theory/bound.hpp"

#include <fmt/format.h>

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
    unmet = fmt::format("needs {} {} {:.7g}, but it is {:.7g}", what, limit.relation, limit.value, actual);
  }
  return std::move(*this);
}

const char* name_of(Status status) { return std::array{"ok", "diverged", "invalid", "partial"}[int(status)]; }
const char* name_of(Verdict verdict) {
  return std::array{"holds", "violated", "inconclusive", "not-applicable"}[int(verdict)];
}
const char* name_of(Side side) { return std::array{"upper", "lower", "equal"}[int(side)]; }

}  // namespace twinsgd
