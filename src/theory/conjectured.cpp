// The bounds of a conjecture at each checkpoint.
#include "document/formula.hpp"
#include "support/format.hpp"
#include "theory/claims.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

std::vector<double> values_at(const CheckpointFormula& given, const std::vector<StepSums>& checkpoints) {
  Names names;
  for (const auto& entry : given.names) names.emplace_back(entry.first);
  Formula formula(given.text, given.where, names);
  std::vector<double> values;
  for (const StepSums& sums : checkpoints) {
    for (auto& [name, value] : formula.variables())
      value = name == "t"    ? sums.t
              : name == "T"  ? sums.total
              : name == "T2" ? sums.decayed_squares
                             : given.names.at(name);
    values.push_back(formula());
  }
  return values;
}

}  // namespace

Bounds conjectured_bounds(const SweepPoint& point, const Conjecture& conjecture) {
  const std::vector<StepSums> sums = step_sums(point.problem->schedule, point.problem->checkpoints, 0);
  const std::vector<double> values = values_at(conjecture.bound, sums);
  const std::vector<double> met =
      conjecture.provided ? values_at(*conjecture.provided, sums) : std::vector<double>(sums.size(), 1);
  Bounds bounds;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    Bound& bound =
        bounds.emplace_back(Bound{conjecture.side, std::isfinite(values[i]) ? values[i] : kNoValue, {}, {}});
    if (conjecture.provided && !(std::abs(met[i]) > 0)) {
      bound.unmet = "needs " + conjecture.provided->text;
    } else if (!std::isfinite(values[i])) {
      throw InputError(
          formatted("{} gives {} at t = {}; correct it, or rule that out with conjecture.provided",
                    conjecture.bound.where, values[i], sums[i].t));
    }
  }
  return bounds;
}

}  // namespace twinsgd
