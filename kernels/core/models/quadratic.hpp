// The noisy quadratic, in the basis where its update is w <- w - rate * w + eta * z.
#pragma once

#include "kernels/core/random.hpp"

namespace twinsgd {

struct Quadratic {
  static constexpr bool kPool = false;
  static constexpr bool kLinear = true;

  template <class V>
  static TWINSGD_HD void variates(const WordPair<V>& bits, V& first, V& second) {
    standard_normals(bits, first, second);
  }

  template <class V>
  static TWINSGD_HD V base(const V& origin, const V& w, const V& z, const V& rate, const V& gain, const V&) {
    return mul_add(gain, z, neg_mul_add(rate, w, origin));
  }

  template <class V>
  static TWINSGD_HD V twin(const V& origin, const V&, const V& delta, const V&, const V& rate, const V&,
                           const V&) {
    return neg_mul_add(rate, delta, origin);
  }

  template <class V>
  static TWINSGD_HD V jump(const V&, const V& z, const V& other, const V& gain, const V&, const V&) {
    return gain * (other - z);
  }

  static TWINSGD_HD double feature(double w, double) { return w; }
  static TWINSGD_HD double feature_change(double, double delta, double) { return delta; }
};

}  // namespace twinsgd
