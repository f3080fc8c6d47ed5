// A few rows of a pool can outweigh the rest. Until they have been drawn often, a mean and its standard error
// are both too low, and nothing in the replicates shows it.
#pragma once

#include "geometry/geometry.hpp"

namespace twinsgd {

/// From the squared length of each row's largest update.
RareRows find_rare_rows(const std::vector<double>& update_squares);

/// How many replicates draw the rare rows often enough, at every checkpoint; 0 if there are none.
double replicates_for_rare_rows(const Geometry& geometry, const Problem& problem, bool weighted);

}  // namespace twinsgd
