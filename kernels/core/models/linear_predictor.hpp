// A loss of the margin z.w, plus a ridge, on a pool of rows z. The gradient is curvature * w - residual * z.
#pragma once

#include "kernels/core/models/coordinate.hpp"

namespace twinsgd {

template <class SomeLoss>
struct LinearPredictor {
  using Loss = SomeLoss;
  static constexpr const char* kName = Loss::kName;
  static constexpr bool kPool = true;

  template <class V>
  static TWINSGD_HD V add_gradient(const V& sum, const Coordinate<V>& at, const V& residual) {
    return neg_mul_add(residual, at.z, mul_add(at.curvature, at.w, sum));
  }

  template <class V>
  static TWINSGD_HD V add_gradient_change(const V& sum, const Coordinate<V>& at, const V& delta,
                                          const V& residual_change) {
    return neg_mul_add(residual_change, at.z, mul_add(at.curvature, delta, sum));
  }

  /// The twin's residual on z is taken as 0 at a hit, so only the other row's term is missing.
  template <class V>
  static TWINSGD_HD V add_replacement(const V& sum, const Coordinate<V>&, const V& other,
                                      const V& other_residual) {
    return neg_mul_add(other_residual, other, sum);
  }
};

}  // namespace twinsgd
