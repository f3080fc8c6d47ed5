// A pool's SGD near one point, as a linear model with diagonal dynamics.
#pragma once

#include "geometry/frame.hpp"
#include "geometry/pool.hpp"
#include "kernels/core/linear_control.hpp"

namespace twinsgd {

/// What an adaptive rule needs besides, in the user's coordinates.
struct AdaptiveLinearisation {
  Matrix hessian;
  Vector variances;  ///< Of one gradient.
  Vector start;      ///< Less the optimum.
  Vector P;          ///< Its diagonal.
  Matrix to_modes;   ///< From each coordinate's step to each mode's.
};

struct Linearisation {
  LinearModel model;
  Matrix axes;                       ///< Its columns are the modes, in the user's coordinates.
  Matrix covariance;                 ///< Of the model's noise.
  std::array<Matrix, kNorms> norms;  ///< Each factor times its transpose.

  AdaptiveLinearisation adaptive;

  std::size_t bytes() const { return model.noise->size() * sizeof(float) + 9 * axes.size() * sizeof(double); }
};

Linearisation linearise(const PoolFit& fit, const Frame& frame, const Vector& x);
/// At the optimum, for a rule that divides each coordinate by about its gradient's deviation.
Linearisation linearise_for_adaptive(const PoolFit& fit, const Frame& frame, const Vector& start);

}  // namespace twinsgd
