// Foresees a mean that rests on runs too rare to draw, as large steps cause in least squares. No sample of
// runs can show it. docs/methods.md has the method.
#pragma once

#include <optional>

#include "geometry/geometry.hpp"

namespace twinsgd {

struct RareRuns {
  std::size_t checkpoint = 0;  ///< The first whose mean they carry.
  double safe_step = 0;        ///< The largest step, once the schedule is scaled down until they carry none.
};

std::optional<RareRuns> foresee_rare_runs(const Geometry& geometry, const Problem& problem);

}  // namespace twinsgd
