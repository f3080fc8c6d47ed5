// What every order works with. A *draw* picks one slot of the sample, and a batch takes consecutive draws.
#pragma once

#include "kernels/core/importance_weights.hpp"
#include "kernels/core/random.hpp"

namespace twinsgd {

inline constexpr u32 kNoSlot = 0xFFFFFFFF;

/// One replicate's source of slots.
struct IndexStream {
  Stream random;
  Range slots;  ///< n
};

struct Twin {
  u32 slot = kNoSlot;
  u32 original = 0;     ///< Where the base's point in that slot is, among the replicate's points.
  u32 replacement = 0;  ///< Where the twin's point is.
  double factor = 1;    ///< Undoes the tilt towards influential rows.
  u64 mass = 0;         ///< The total importance weight of its hits so far; 0 until the first.
};

/// The draws that have not been made by some checkpoint.
struct DrawsToCome {
  const ImportanceWeights& weights;
  u64 first;
  u64 total;  ///< Their weight.
};

}  // namespace twinsgd
