// The training method, apart from its step sizes, as the tuned steppers and the theory know it.
#pragma once

#include "kernels/core/one_of.hpp"
#include "kernels/core/orders/orders.hpp"
#include "kernels/core/rules.hpp"

namespace twinsgd {

// The averages that tuned steppers have. After update k, average += weight(parameters, k) * (iterate -
// average), and metrics are taken at the average.

/// No averaging.
struct LastIterate {
  static constexpr const char* kName = "none";

  template <class Real>
  static TWINSGD_HD Real weight(const Parameters&, u64) {
    return 1;
  }
};

/// Of the iterates x_1 to x_t.
struct UniformAverage {
  static constexpr const char* kName = "uniform";

  template <class Real>
  static TWINSGD_HD Real weight(const Parameters&, u64 k) {
    return Real(1) / Real(k + 1);
  }
};

/// It starts at x_0.
struct ExponentialAverage {
  static constexpr const char* kName = "exponential";

  template <class Real>
  static TWINSGD_HD Real weight(const Parameters& given, u64) {
    return Real(1 - given.at[0]);
  }
};

using AverageKind = OneOf<LastIterate, UniformAverage, ExponentialAverage>;

struct Method {
  RuleKind rule;
  Parameters rule_parameters{};
  AverageKind average;
  Parameters average_parameters{};
  OrderKind order;
  u32 batch = 1;  ///< Draws to an update.
  /// Whether the update has a stage that only the definition has. The rest then only roughly describes it.
  bool untuned = false;

  /// The paper's update: one gradient, no state and no averaging.
  bool is_plain_sgd() const { return !untuned && rule.is<Sgd>() && batch == 1 && !averages(); }
  /// Whether the direction is a fixed linear filter of the gradients.
  bool is_linear() const { return !untuned && (rule.is<Sgd>() || rule.is<Momentum>()); }
  TWINSGD_HD bool averages() const { return !average.is<LastIterate>(); }
  bool revisits() const {
    return order.visit([]<class Order>(Order) { return Order::kRevisits; });
  }
  bool has_epochs() const {
    return order.visit([]<class Order>(Order) { return Order::kEpochs; });
  }
  bool is_rotation_invariant() const {
    return rule.visit([]<class Rule>(Rule) { return Rule::template Step<double>::kRotationInvariant; });
  }

  LinearRule linear_rule(u64 k) const {
    return rule.visit([&]<class Rule>(Rule) {
      if constexpr (requires { &Rule::linear; }) return Rule::linear(rule_parameters, k);
      return LinearRule();
    });
  }

  template <class Real>
  TWINSGD_HD Real average_weight(u64 k) const {
    return average.visit(
        [&]<class Average>(Average) { return Average::template weight<Real>(average_parameters, k); });
  }
};

}  // namespace twinsgd
