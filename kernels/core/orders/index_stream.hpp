// What every order works with. A *draw* picks one slot of the sample, and a batch takes consecutive draws.
#pragma once

#include "kernels/core/importance_weights.hpp"
#include "kernels/core/random.hpp"

namespace twinsgd {

inline constexpr u32 kNoSlot = 0xFFFFFFFF;

struct SampleShape {
  Range slots;        ///< n
  u32 epoch;          ///< The draws of an epoch: as many whole batches as n holds.
  u32 rows, columns;  ///< Of a nearly square grid with at least n places.

  static SampleShape of(u32 n, u32 batch) {
    const auto rows = u32(std::ceil(std::sqrt(n)));
    return {Range::of(n), n / batch * batch, rows, ceil_div(n, rows)};
  }
};

/// One replicate's source of slots.
struct IndexStream {
  Stream random;
  const SampleShape& shape;
};

struct Twin {
  u32 slot = kNoSlot;
  u32 original = 0;     ///< Where the base's point in that slot is, among the replicate's points.
  u32 replacement = 0;  ///< Where the twin's point is.
  double factor = 1;    ///< Undoes the tilt towards influential rows.
  u64 mass = 0;         ///< The total importance weight of its hits so far; 0 until the first.
  u64 last_hit = 0;
  u64 planned_mass = 0;   ///< Its mass at the end, where the order fixes that in advance.
  u64 estimate_mass = 0;  ///< The weight of the EstimateDraws that take its slot.
};

/// The draws that have not been made by some checkpoint.
struct DrawsToCome {
  const ImportanceWeights& weights;
  u64 first;
  u64 total;  ///< Their weight.
};

}  // namespace twinsgd
