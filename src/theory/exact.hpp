// Exact expectations of the metrics on the quadratic.
#pragma once

#include "model/point.hpp"

namespace twinsgd {

/// One for each checkpoint and metric, in the order of a problem's cells; NaN where none is known.
std::vector<double> exact_values(const Point& point);

}  // namespace twinsgd
