// The update rules that tuned steppers have. A rule turns a gradient into a direction D, and the update is
// x - eta P D.
//
//   linear(parameters, k)  optional: the LinearRule that it resembles at update k, if not plain SGD
//   Step<V>              its arithmetic on one coordinate, made anew for each update from (parameters, k):
//     direction(state, gradient)                D for the base, whose `state` it updates
//     direction_change(state, gradient_change)  a twin's D less the base's. It follows direction() on
//                                               that coordinate, and may use what that left in the Step
//     kSlots, kTwinSlots                        how many numbers those two states hold; they start at 0
//     kRotationInvariant                        false if it must see the gradient in the user's coordinates
#pragma once

#include "kernels/core/math.hpp"
#include "kernels/core/one_of.hpp"

namespace twinsgd {

/// A rule as a linear filter of the gradient. It aims the twins, so a rough one costs only variance.
/// v <- momentum * v + g, and the direction is gain * v, or gain * (g + momentum * v) for Nesterov.
struct LinearRule {
  double momentum = 0;
  bool nesterov = false;
  double gain = 1;
  // An adaptive rule also divides each coordinate by size * (the gradient's root mean square) + epsilon.
  bool adaptive = false;
  double size = 1;
  double epsilon = 0;
  double memory = 0;  ///< For how many updates its sum of squares remembers one.
};

/// Plain SGD: the direction is the gradient.
struct Sgd {
  static constexpr const char* kName = "sgd";

  template <class V>
  struct Step {
    static constexpr int kSlots = 0, kTwinSlots = 0;
    static constexpr bool kRotationInvariant = true;

    TWINSGD_HD Step(const Parameters&, u64) {}
    TWINSGD_HD V direction(V*, const V& gradient) { return gradient; }
    TWINSGD_HD V direction_change(V*, const V& gradient_change) const { return gradient_change; }
  };
};

/// Heavy-ball and Nesterov momentum, as PyTorch has them: v <- momentum * v + g, and the direction is v or
/// g + momentum * v.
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

/// Adam, RMSProp and AdaGrad, as PyTorch has them. The direction is m / (sqrt(v) + epsilon), where m follows
/// the gradient and v its square.
struct Adaptive {
  static constexpr const char* kName = "adaptive";
  /// A beta2 of 1 stands for AdaGrad's plain sum. kCorrects is 1 for Adam's correction of the bias.
  enum Index { kBeta1, kBeta2, kEpsilon, kCorrects };

  static LinearRule linear(const Parameters& given, u64 k) {
    const auto [beta1, beta2, epsilon, corrects] = given.at;
    const auto count = double(k + 1);
    const double squares = corrects != 0 ? 1 : beta2 == 1 ? count : 1 - std::pow(beta2, count);
    return {beta1,
            false,
            (1 - beta1) / (1 - corrects * std::pow(beta1, count)),
            true,
            std::sqrt(squares),
            epsilon,
            1 / (1 - beta2)};
  }

  template <class V>
  class Step {
   public:
    // A base holds m and v. A twin holds their changes, and also its own v, since v plus its change can
    // cancel to nothing but rounding where only the base has seen a rare feature.
    static constexpr int kSlots = 2, kTwinSlots = 3;
    static constexpr bool kRotationInvariant = false;
    static constexpr int kSquares = 1, kOwnSquares = 2;  ///< Where the base's v is, and a twin's own.

    /// Adam's corrections of the bias, as D = gain * m / (sqrt(v) + epsilon). They are all that changes from
    /// update to update.
    struct Scales {
      V gain, epsilon;
    } scales;

    /// What direction() leaves for direction_change().
    struct BaseTerms {
      V gradient, m, root, ratio;
    } base = {constant<V>(0), constant<V>(0), constant<V>(0), constant<V>(0)};

    TWINSGD_HD Step(const Parameters& given, u64 k)
        : scales(scales_at(given, k)),
          forget_m_(constant<V>(1 - given.at[kBeta1])),
          forget_v_(constant<V>(1 - given.at[kBeta2])),
          add_v_(constant<V>(given.at[kBeta2] == 1 ? 1 : 1 - given.at[kBeta2])) {}

    static TWINSGD_HD Scales scales_at(const Parameters& given, u64 k) {
      const V epsilon = constant<V>(given.at[kEpsilon]);
      if (given.at[kCorrects] == 0) return {constant<V>(1), max_of(epsilon, tiny())};
      const V of_root = root(weight_so_far(given.at[kBeta2], k));
      return {divide(of_root, weight_so_far(given.at[kBeta1], k)), max_of(of_root * epsilon, tiny())};
    }

    TWINSGD_HD V direction(V* state, const V& gradient) {
      take_gradient(state, gradient);
      return scales.gain * find_ratio();
    }
    TWINSGD_HD V direction_change(V* state, const V& change) const {
      return scales.gain * ratio_change(state, take_change(state, change));
    }

    // The halves of those two. A CPU overlaps more coordinates if it takes each half in a loop of its own.

    TWINSGD_HD void take_gradient(V* state, const V& gradient) {
      base.gradient = gradient;
      base.m = follow(state[0], forget_m_, forget_m_, gradient);
      base.root = root(follow(state[kSquares], forget_v_, add_v_, gradient * gradient));
    }
    TWINSGD_HD V find_ratio() { return base.ratio = divide(base.m, base.root + scales.epsilon); }

    /// Gives the root of the twin's own v.
    TWINSGD_HD V take_change(V* state, const V& change) const {
      const V own = base.gradient + change;
      follow(state[0], forget_m_, forget_m_, change);
      follow(state[kSquares], forget_v_, add_v_, change * (base.gradient + own));
      return root(follow(state[kOwnSquares], forget_v_, add_v_, own * own));
    }

    /// With s and s' the two roots, s' - s is the change of v over s + s', and the ratio R changes by
    /// (the change of m - R (s' - s)) / (s' + epsilon). That cancels if s' is far below s, where the two
    /// ratios can simply be subtracted.
    TWINSGD_HD V ratio_change(const V* state, const V& own_root) const {
      const V m_change = state[0], v_change = state[kSquares];
      const V root_change = divide(v_change, base.root + own_root + tiny());
      const auto far_below = own_root + own_root < base.root;
      const V ratio =
          divide(pick(far_below, base.m + m_change, neg_mul_add(base.ratio, root_change, m_change)),
                 own_root + scales.epsilon);
      return pick(far_below, ratio - base.ratio, ratio);
    }

   private:
    static TWINSGD_HD V tiny() { return constant<V>(kSingle<V> ? 1e-30 : 1e-300); }

    static TWINSGD_HD V follow(V& state, const V& forget, const V& add, const V& value) {
      return state = mul_add(add, value, neg_mul_add(forget, state, state));
    }

    /// 1 - beta^(k + 1)
    static TWINSGD_HD V weight_so_far(double beta, u64 k) {
      const V exponent = V(Scalar<V>(k + 1)) * log_one_plus(constant<V>(beta - 1)).value();
      return constant<V>(0) - exponential(max_of(exponent, constant<V>(-2 * kMarginLimit<V>))).minus_one();
    }

    V forget_m_, forget_v_, add_v_;
  };
};

using RuleKind = OneOf<Sgd, Momentum, Adaptive>;

inline constexpr int kMostSlots = 3;

}  // namespace twinsgd
