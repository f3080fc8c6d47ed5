// Logistic regression, in the basis where its update is w <- w - rate * w + eta * sigma(-z.w) * z.
#pragma once

#include "kernels/core/math.hpp"

namespace twinsgd {

struct Logistic {
  static constexpr bool kPool = true;
  static constexpr bool kLinear = false;

  template <class V>
  struct Link {
    V margin;      ///< u = z.w
    V weight;      ///< sigma(-u)
    V complement;  ///< sigma(u), which 1 - weight would round away.
  };

  template <class V>
  static TWINSGD_HD Link<V> link(const V& margin) {
    const V e = exponential(clamp_size(margin, kMarginLimit<V>)).value();
    const V weight = divide(constant<V>(1), constant<V>(1) + e);
    return {margin, weight, e * weight};
  }

  /// -s c expm1(shift) / (s + c e^shift), with s = sigma(-u) and c = sigma(u).
  template <class V>
  static TWINSGD_HD V change_by_growth(const Link<V>& at, const V& exp, const V& expm1) {
    const V ratio = divide(at.complement * expm1, mul_add(at.complement, exp, at.weight));
    return neg_mul_add(at.weight, ratio, constant<V>(0));
  }

  /// sigma(-u - shift) - sigma(-u). Nothing in it cancels, whereas two sigmoids of nearby margins agree in
  /// most of their digits.
  template <class V>
  static TWINSGD_HD V link_change(const Link<V>& at, const V& shift) {
    constexpr double kLimit = kMarginLimit<V>;
#ifndef __CUDA_ARCH__
    // Most shifts are small, and this short cut gives them the same bits. A GPU's warp would often take both.
    const V size = max_of(abs_of(shift), abs_of(at.margin) * constant<V>(kUnreduced / kLimit));
    if (!any_lane(constant<V>(0.99 * kUnreduced) < size)) {
      const V growth = shift + exponential_tail(shift);
      return change_by_growth(at, growth + constant<V>(1), growth);
    }
#endif
    V effective = clamp_size(shift, 2 * kLimit);
    const auto saturated = constant<V>(kLimit) < abs_of(at.margin);
    if (any_lane(saturated)) {
      effective =
          pick(saturated, clamp_size(at.margin + shift, kLimit) - clamp_size(at.margin, kLimit), effective);
    }
    const Exponential<V> e = exponential(effective);
    return change_by_growth(at, e.value(), e.minus_one());
  }

  template <class V>
  static TWINSGD_HD V base(const V& origin, const V& w, const V& z, const V& rate, const V& gain, const V&) {
    return mul_add(gain, z, neg_mul_add(rate, w, origin));
  }

  template <class V>
  static TWINSGD_HD V twin(const V& origin, const V&, const V& delta, const V& z, const V& rate,
                           const V& gain_change, const V& shape) {
    return base(origin, delta, z, rate, gain_change, shape);
  }

  /// base() or twin() without the ridge, for a back end that keeps it as one factor on the whole state.
  template <class V>
  static TWINSGD_HD V push(const V& origin, const V& z, const V& gain) {
    return mul_add(gain, z, origin);
  }

  template <class V>
  static TWINSGD_HD V jump(const V&, const V& z, const V& other, const V& gain, const V& other_gain,
                           const V&) {
    return neg_mul_add(gain, z, other_gain * other);
  }

  /// A row's loss near one margin u, folded by symmetry so that `tail` is at most 1/2.
  template <class V>
  struct Anchor {
    V depth;   ///< -|u|
    V tail;    ///< sigma(-|u|)
    V fold;    ///< -1 where u > 0, else +1
    V weight;  ///< sigma(-u)

    /// l(u + shift) - l(u) - l'(u) shift, which is never negative.
    TWINSGD_HD V remainder(const V& shift) const { return softplus_remainder(depth, tail, fold * shift); }
    /// l(u + shift) - l(u).
    TWINSGD_HD V loss_change(const V& shift) const { return neg_mul_add(weight, shift, remainder(shift)); }
  };

  static TWINSGD_HD Anchor<double> anchor(double margin) {
    const double e = exponential(max_of(-abs_of(margin), -2 * kMarginLimit<double>)).value();
    const double tail = e / (1 + e);
    return {-abs_of(margin), tail, margin > 0 ? -1.0 : 1.0, margin > 0 ? tail : 1 - tail};
  }
};

}  // namespace twinsgd
