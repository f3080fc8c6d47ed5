// A pool's SGD near one point, as a linear model with diagonal dynamics.
#pragma once

#include "geometry/frame.hpp"
#include "geometry/pool.hpp"
#include "kernels/core/linear_control.hpp"

namespace twinsgd {

struct Linearisation {
  LinearModel model;
  Matrix axes;                       ///< Its columns are the modes, in the user's coordinates.
  Matrix covariance;                 ///< Of the model's noise.
  std::array<Matrix, kNorms> norms;  ///< Each factor times its transpose.

  std::size_t bytes() const { return model.noise.size() * sizeof(float) + 7 * axes.size() * sizeof(double); }
};

Linearisation linearise(const PoolFit& fit, const Frame& frame, const Vector& x);

}  // namespace twinsgd
