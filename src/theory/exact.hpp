// Exact expectations of the metrics on the quadratic.
#pragma once

#include "problem/sweep_point.hpp"

namespace twinsgd {

/// One for each checkpoint and metric, in the order of a problem's cells; NaN where none is known.
std::vector<double> exact_values(const SweepPoint& point);

/// Whether any of its metrics can have one.
bool has_exact_values(const Problem& problem);

/// For a point whose one metric has an exact value: the first update after which that is at most `level`.
/// Infinite if there is none, and NaN if the search would take too long.
double first_update_at_most(const SweepPoint& point, double level);

}  // namespace twinsgd
