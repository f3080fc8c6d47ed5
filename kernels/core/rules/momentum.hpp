// Heavy-ball and Nesterov momentum, as PyTorch has them: v <- momentum * v + g, and the direction is v or
// g + momentum * v.
#pragma once

#include "kernels/core/math.hpp"
#include "kernels/core/parameters.hpp"
#include "kernels/core/rules/linear_rule.hpp"

namespace twinsgd {

struct Momentum {
  enum Index { kMomentum, kNesterov };

  static constexpr const char* kName = "momentum";

  static LinearRule linear(const Parameters& given, u64) {
    return {given.at[kMomentum], given.at[kNesterov] != 0};
  }

  template <class V>
  struct Step {
    static constexpr int kSlots = 1, kTwinSlots = 1;
    static constexpr bool kRotationInvariant = true;

    V friction;  ///< 1 - momentum, which keeps its digits where the momentum would not.
    V look_ahead;

    TWINSGD_HD Step(const Parameters& given, u64)
        : friction(constant<V>(1 - given.at[kMomentum])), look_ahead(constant<V>(given.at[kNesterov])) {}

    TWINSGD_HD V direction(V* velocity, const V& gradient) const {
      const V v = *velocity = *velocity + neg_mul_add(friction, *velocity, gradient);
      return mul_add(look_ahead, neg_mul_add(friction, v, gradient), v);
    }
    /// The rule is linear, so differences obey it too.
    TWINSGD_HD V direction_change(V* velocity, const V& gradient_change) const {
      return direction(velocity, gradient_change);
    }
  };
};

}  // namespace twinsgd
