// The warped quadratic, l = |g(w) - z|^2 / 2 with g(u) = u + c tanh u; `warp` is c.
// Its points are stored times P, so its gradient is g'(w) (curvature * g(w) - z).
#pragma once

#include "kernels/core/models/coordinate.hpp"
#include "kernels/core/random.hpp"

namespace twinsgd {

struct Warped {
  static constexpr const char* kName = "warped";
  static constexpr bool kPool = false;

  /// Uniform on (-1, 1).
  template <class V>
  static TWINSGD_HD void variates(const WordPair<V>& bits, V& first, V& second) {
    first = with_sign(mul_add(bits.magnitude, constant<V>(0x1p-31), constant<V>(0x1p-32)), bits.sign);
    second = mul_add(bits.signed_word, constant<V>(0x1p-31), constant<V>(0x1p-32));
  }

  /// tanh(w + delta) - tanh(w) = tanh(delta) (1 - tanh(w) tanh(w + delta)), which holds its digits.
  template <class V>
  static TWINSGD_HD V tanh_change(const V& before, const V& after, const V& delta) {
    return tanh_of(delta) * neg_mul_add(before, after, constant<V>(1));
  }

  template <class V>
  static TWINSGD_HD V slope(const V& tanh, const V& c) {
    return mul_add(c, neg_mul_add(tanh, tanh, constant<V>(1)), constant<V>(1));
  }

  template <class V>
  static TWINSGD_HD V add_gradient(const V& sum, const Coordinate<V>& at, const V&) {
    const V t = tanh_of(at.w);
    return neg_mul_add(slope(t, at.warp), residual(at, t), sum);
  }

  /// The product rule on g' and the residual, with each factor's change in a form that does not cancel.
  template <class V>
  static TWINSGD_HD V add_gradient_change(const V& sum, const Coordinate<V>& at, const V& delta, const V&) {
    const V before = tanh_of(at.w);
    const V after = tanh_of(at.w + delta);
    const V change = at.warp * tanh_change(before, after, delta);
    return sum + mul_add(slope(after, at.warp) * at.curvature, delta + change,
                         change * (before + after) * residual(at, before));
  }

  template <class V>
  static TWINSGD_HD V add_replacement(const V& sum, const Coordinate<V>& at, const V& other, const V&) {
    return mul_add(slope(tanh_of(at.w), at.warp), at.z - other, sum);
  }

  /// z - curvature * g(w)
  template <class V>
  static TWINSGD_HD V residual(const Coordinate<V>& at, const V& tanh) {
    return neg_mul_add(at.curvature, mul_add(at.warp, tanh, at.w), at.z);
  }

  static TWINSGD_HD double feature(double w, double c) { return w + c * tanh_of(w); }
  static TWINSGD_HD double feature_change(double w, double delta, double c) {
    return delta + c * tanh_change(tanh_of(w), tanh_of(w + delta), delta);
  }
};

}  // namespace twinsgd
