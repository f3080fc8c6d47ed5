// The modes near the optimum, for a preconditioner that need not be the one in the simulation basis.
#pragma once

#include "geometry/frame.hpp"

namespace twinsgd {

/// The risk's Hessian and one gradient's covariance at the optimum, in the user's coordinates.
struct AtOptimum {
  DiagonalOrDense hessian, covariance;
};

/// For the preconditioner root * root^T. Times their transposes, `factors` are the norms' matrices in its
/// basis.
Modes modes_in_basis(const AtOptimum& at, const DiagonalOrDense& root,
                     const std::array<DiagonalOrDense, kNorms>& factors, double least_rate);

/// For a rule that divides each coordinate by its gradient's root mean square, as a share of
/// Geometry::gradient_size. Only P's diagonal is taken, which keeps the problem symmetric.
Vector usual_adaptive_steps(const Vector& variances, const Frame& frame);
Modes adaptive_modes_at(const AtOptimum& at, const Frame& frame);

/// The root mean square of a gradient's coordinates.
double gradient_size_of(const Vector& variances);

}  // namespace twinsgd
