// The methods and models that a claim or a formula covers. It lists them, so a new one is outside until
// added.
#pragma once

#include <string>
#include <vector>

#include "kernels/core/problem.hpp"

namespace twinsgd {

struct Scope {
  /// Each is empty where the statement holds whatever that part is.
  std::vector<ModelKind> models;
  std::vector<OrderKind> orders;
  std::vector<RuleKind> rules;
  std::vector<AverageKind> averages;
  bool any_batch = true;
  bool paper_assumptions =
      false;  ///< Whether it needs independent points, and the model's H, Sigma and beta.

  /// The paper's update: plain SGD on one point, measured at the last iterate.
  static Scope plain_sgd(std::vector<ModelKind> models, std::vector<OrderKind> orders) {
    return {std::move(models), std::move(orders), {Sgd{}}, {LastIterate{}}, false, true};
  }

  /// Empty if the problem is inside. Otherwise, what it would need.
  std::string unmet_by(const Problem& problem) const;
};

}  // namespace twinsgd
