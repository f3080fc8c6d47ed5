// Exact expectations of the metrics on the quadratic.
#pragma once

#include "problem/sweep_point.hpp"

namespace twinsgd {

/// One for each checkpoint and metric, in the order of a problem's cells; NaN where none is known.
std::vector<double> exact_values(const SweepPoint& point);

}  // namespace twinsgd
