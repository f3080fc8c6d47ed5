// The covariance of a sum of draws with known weights, under each order. docs/methods.md has the formulas.
#pragma once

#include "geometry/linear.hpp"
#include "kernels/core/problem.hpp"

namespace twinsgd {

/// Each draw of updates [starts[i], starts[i + 1]) has row i of `weights`, which has a column for each mode.
struct WeightedDraws {
  std::vector<u64> starts;
  Matrix weights;
};

/// Let G be the total weight of one slot's draws.
struct SlotWeights {
  Vector sum;      ///< Of G over the slots.
  Matrix squares;  ///< The expected sum of G G^T.
};

SlotWeights slot_weights(const Problem& problem, const WeightedDraws& draws);

}  // namespace twinsgd
