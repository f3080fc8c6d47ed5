// The noisy quadratic, in the basis where its gradient is curvature * w - z.
#pragma once

#include "kernels/core/models/coordinate.hpp"
#include "kernels/core/random.hpp"

namespace twinsgd {

struct Quadratic {
  static constexpr const char* kName = "quadratic";
  static constexpr bool kPool = false;

  template <class V>
  static TWINSGD_HD void variates(const WordPair<V>& bits, V& first, V& second) {
    standard_normals(bits, first, second);
  }

  template <class V>
  static TWINSGD_HD V add_gradient(const V& sum, const Coordinate<V>& at, const V&) {
    return mul_add(at.curvature, at.w, sum - at.z);
  }

  template <class V>
  static TWINSGD_HD V add_gradient_change(const V& sum, const Coordinate<V>& at, const V& delta, const V&) {
    return mul_add(at.curvature, delta, sum);
  }

  template <class V>
  static TWINSGD_HD V add_replacement(const V& sum, const Coordinate<V>& at, const V& other, const V&) {
    return sum + (at.z - other);
  }

  static TWINSGD_HD double feature(double w, double) { return w; }
  static TWINSGD_HD double feature_change(double, double delta, double) { return delta; }
};

}  // namespace twinsgd
