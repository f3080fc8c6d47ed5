// Foresees means that rest on rare runs or rare rows, which no sample of runs can show. docs/methods.md has
// the methods.
#pragma once

#include <optional>

#include "geometry/geometry.hpp"

namespace twinsgd {

/// As large steps cause in least squares.
struct RareRuns {
  std::size_t checkpoint = 0;  ///< The first whose mean they carry.
  double safe_step = 0;        ///< The largest step, once the schedule is scaled down until they carry none.
};

std::optional<RareRuns> foresee_rare_runs(const Geometry& geometry, const Problem& problem,
                                          double start_excess_risk);

/// A few rows of a pool can outweigh the rest. Until they have been drawn often, a mean and its standard
/// error are both too low.
struct NeededReplicates {
  double replicates = 0;
  std::size_t row = 0;  ///< The largest of the rare rows.
};

/// How many replicates draw the rare rows often enough, at every checkpoint; 0 if there are none.
NeededReplicates replicates_for_rare_rows(const Geometry& geometry, const Problem& problem, bool weighted,
                                          double start_excess_risk);

}  // namespace twinsgd
