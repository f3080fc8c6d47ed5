// Adam, RMSProp and AdaGrad, as PyTorch has them. The direction is m / (sqrt(v) + epsilon), where m follows
// the gradient and v its square.
#pragma once

#include "kernels/core/math.hpp"
#include "kernels/core/parameters.hpp"
#include "kernels/core/rules/linear_rule.hpp"

namespace twinsgd {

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
      base.gradient = gradient;
      base.m = follow(state[0], forget_m_, forget_m_, gradient);
      base.root = root(follow(state[kSquares], forget_v_, add_v_, gradient * gradient));
      base.ratio = divide(base.m, base.root + scales.epsilon);
      return scales.gain * base.ratio;
    }

    /// With s and s' the two roots, s' - s is the change of v over s + s', and the ratio R changes by
    /// (the change of m - R (s' - s)) / (s' + epsilon). That cancels if s' is far below s, where the two
    /// ratios can simply be subtracted.
    TWINSGD_HD V direction_change(V* state, const V& change) const {
      const V own = base.gradient + change;
      const V m_change = follow(state[0], forget_m_, forget_m_, change);
      const V v_change = follow(state[kSquares], forget_v_, add_v_, change * (base.gradient + own));
      const V own_root = root(follow(state[kOwnSquares], forget_v_, add_v_, own * own));
      const V root_change = divide(v_change, base.root + own_root + tiny());
      const auto far_below = own_root + own_root < base.root;
      const V ratio =
          divide(pick(far_below, base.m + m_change, neg_mul_add(base.ratio, root_change, m_change)),
                 own_root + scales.epsilon);
      return scales.gain * pick(far_below, ratio - base.ratio, ratio);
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

}  // namespace twinsgd
