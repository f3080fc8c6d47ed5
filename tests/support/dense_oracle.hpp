// The definitions, taken literally: whole trajectories in the user's coordinates, dense matrices, and the
// C library's functions. It shares the product's random bits and choice of twins, and none of its arithmetic.
#pragma once

#include <optional>

#include "geometry/linear.hpp"
#include "problem/sweep_point.hpp"

namespace twinsgd::test {

inline constexpr ModelKind kQuadratic = Quadratic{}, kLogistic = LinearPredictor<Logistic>{},
                           kWarped = Warped{}, kLeastSquares = LinearPredictor<Squared>{};

struct DenseModel {
  ModelKind kind = kQuadratic;
  Matrix H, P;
  Vector start, mean;
  double alpha = 1, lambda = 0, warp = 0, box = 1;
  Matrix rows;  ///< Each times its label; or for least squares, followed by its target.
};

/// One replicate's values, in the order of the problem's cells.
std::vector<double> dense_replicate(const DenseModel& model, const SweepPoint& point, u64 replicate);

/// The mean loss over weighted rows is least here.
Vector dense_logistic_minimiser(const Matrix& rows, const Vector& weights, double lambda);

/// From the white variates of a point to its place in the user's coordinates, less the mean.
Vector quadratic_point(const Geometry& geometry, const Vector& variates);

}  // namespace twinsgd::test
