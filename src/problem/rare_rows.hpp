// A few rows of a pool can outweigh the rest. Until they have been drawn often, a mean and its standard error
// are both too low, and nothing in the replicates shows it.
#pragma once

#include "geometry/geometry.hpp"

namespace twinsgd {

struct NeededReplicates {
  double replicates = 0;
  std::size_t row = 0;  ///< The largest of the rare rows.
};

/// How many replicates draw the rare rows often enough, at every checkpoint; 0 if there are none.
NeededReplicates replicates_for_rare_rows(const Geometry& geometry, const Problem& problem, bool weighted,
                                          double start_excess_risk);

}  // namespace twinsgd
