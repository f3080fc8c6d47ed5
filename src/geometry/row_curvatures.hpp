// How each row of a least-squares pool stretches the iterate. `root` times its transpose is P.
#pragma once

#include "geometry/geometry.hpp"
#include "geometry/pool.hpp"

namespace twinsgd {

/// See Geometry.
double steepest_row_of(const PoolFit& fit, const DiagonalOrDense& root);
std::vector<RowCurvatures> row_curvatures_of(const PoolFit& fit, const DiagonalOrDense& root);

}  // namespace twinsgd
