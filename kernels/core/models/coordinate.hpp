// What a model's gradient at one coordinate depends on.
#pragma once

#include "kernels/core/lane.hpp"

namespace twinsgd {

template <class V>
struct Coordinate {
  V w;          ///< The iterate.
  V z;          ///< The point that is drawn.
  V curvature;  ///< Space::curvature
  V warp;       ///< Space::warp
};

/// Plain SGD on a gradient of the form curvature * w - residual * z, as the tuned steppers take it. `rate` is
/// eta * curvature and `gain` is eta * residual. `origin` is from the summation.
template <class V>
TWINSGD_HD V fused_sgd_step(const V& origin, const V& w, const V& z, const V& rate, const V& gain) {
  return mul_add(gain, z, neg_mul_add(rate, w, origin));
}

}  // namespace twinsgd
