#include "theory/scope.hpp"

#include "support/contains.hpp"
#include "support/format.hpp"

namespace twinsgd {
namespace {

template <class Kind>
bool excludes(const std::vector<Kind>& kinds, Kind kind) {
  return !kinds.empty() && !contains(kinds, kind);
}

template <class Kind>
std::string any_of_names(const std::vector<Kind>& kinds) {
  std::vector<const char*> names;
  names.reserve(kinds.size());
  for (const Kind kind : kinds) names.push_back(kind.name());
  return joined(names, " or ");
}

}  // namespace

std::string Scope::unmet_by(const Problem& problem) const {
  const Method& method = problem.method;
  if (!models.empty() && problem.space->untuned) return formatted("needs the {} model", any_of_names(models));
  if (!rules.empty() && method.untuned) return problem.outside_theory;
  if (paper_assumptions && !problem.space->outside_theory.empty()) return problem.space->outside_theory;
  if (paper_assumptions && problem.split)
    return formatted("needs independent points, which {} does not give",
                     problem.test_file_rows > 0 ? "test_data" : "resampling = split");
  if (excludes(models, problem.space->model)) return formatted("needs the {} model", any_of_names(models));
  if (excludes(orders, method.order)) {
    if (orders == std::vector<OrderKind>{WithReplacement{}}) return "needs sampling with replacement";
    if (orders == std::vector<OrderKind>{SinglePass{}}) return "needs a single pass";
    return "needs sampling = " + any_of_names(orders);
  }
  if (excludes(rules, method.rule))
    return rules == std::vector<RuleKind>{Sgd{}} ? "needs plain SGD"
                                                 : "needs optimizer = " + any_of_names(rules);
  if (excludes(averages, method.average)) return "needs average = " + any_of_names(averages);
  return any_batch || method.batch == 1 ? "" : "needs batch = 1";
}

}  // namespace twinsgd
