// How large and how small a point's values can be. Their squares and cubes must fit a double.
#pragma once

#include "geometry/geometry.hpp"

namespace twinsgd {

/// A value that no run with a stable step would reach: kDivergenceLimit, unless the problem itself is huge.
/// Throws an InputError if its values are too large or too small to take moments of.
double divergence_limit(const Geometry& geometry, const Problem& problem, double start_excess_risk);

}  // namespace twinsgd
