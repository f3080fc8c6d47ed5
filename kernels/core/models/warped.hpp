// The warped quadratic, l = |g(w) - z|^2 / 2 with g(u) = u + c tanh u; `shape` is c.
// Its points are stored times P, so the update is w <- w - g'(w) (rate * g(w) - eta * z).
#pragma once

#include "kernels/core/random.hpp"

namespace twinsgd {

struct Warped {
  static constexpr bool kPool = false;
  static constexpr bool kLinear = false;

  /// Uniform on (-1, 1).
  template <class V>
  static TWINSGD_HD void variates(const WordPair<V>& bits, V& first, V& second) {
    first = with_sign(mul_add(bits.magnitude, constant<V>(0x1p-31), constant<V>(0x1p-32)), bits.sign);
    second = mul_add(bits.signed_word, constant<V>(0x1p-31), constant<V>(0x1p-32));
  }

  template <class V>
  static TWINSGD_HD V tanh_of(const V& u) {
    const V m = exponential(clamp_size(u + u, kMarginLimit<V>)).minus_one();
    return divide(m, m + constant<V>(2));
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
  static TWINSGD_HD V base(const V& origin, const V& w, const V& z, const V& rate, const V& gain,
                           const V& c) {
    const V t = tanh_of(w);
    return mul_add(slope(t, c), neg_mul_add(rate, mul_add(c, t, w), gain * z), origin);
  }

  template <class V>
  static TWINSGD_HD V twin(const V& origin, const V& w, const V& delta, const V& z, const V& rate,
                           const V& gain, const V& c) {
    const V before = tanh_of(w);
    const V after = tanh_of(w + delta);
    const V change = c * tanh_change(before, after, delta);
    const V pull = neg_mul_add(rate, mul_add(c, before, w), gain * z);
    return origin - mul_add(slope(after, c) * rate, delta + change, change * (before + after) * pull);
  }

  template <class V>
  static TWINSGD_HD V jump(const V& x, const V& z, const V& other, const V& gain, const V&, const V& c) {
    return gain * slope(tanh_of(x), c) * (other - z);
  }

  static TWINSGD_HD double feature(double w, double c) { return w + c * tanh_of(w); }
  static TWINSGD_HD double feature_change(double w, double delta, double c) {
    return delta + c * tanh_change(tanh_of(w), tanh_of(w + delta), delta);
  }
};

}  // namespace twinsgd
