// The optimum of softmax regression on a pool. Its parameters are a matrix with a row for each class.
#pragma once

#include "geometry/pool.hpp"
#include "training/curvature.hpp"

namespace twinsgd {

/// A and H are those of one class's row. It has no margins.
PoolFit fit_softmax(const std::shared_ptr<const Pool>& pool, double lambda, const std::string& where);

/// With the ridge.
double softmax_risk(const PoolFit& fit, const Vector& x);
/// The least of that, where the rows have these shares. NaN if it cannot be found.
double least_softmax_risk(const PoolFit& fit, std::span<const double> shares);

/// The mean over the rows, at the optimum, of the curvature in the logits.
Matrix softmax_output_curvature(const PoolFit& fit, training::CurvatureKind kind);

}  // namespace twinsgd
