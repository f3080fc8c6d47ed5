// The distribution q over draws at which the weighted estimator aims its twins, in whole numbers.
#pragma once

#include "kernels/core/lane.hpp"

namespace twinsgd {

/// The last of `count` ascending values, the first of them 0, that is at most `target`.
template <class ValueAt>
TWINSGD_HD u32 last_at_most(u32 count, u64 target, ValueAt value_at) {
  u32 low = 0;
  while (count > 1) {
    const u32 half = count / 2;
    low += value_at(low + half) <= target ? half : 0;
    count -= half;
  }
  return low;
}

/// The draws from `start` to the next piece's start, which each have this weight.
struct WeightPiece {
  u64 start;
  u64 weight;
  u64 before;  ///< The total weight of all earlier draws.
};

struct ImportanceWeights {
  const WeightPiece* pieces;  ///< Null for the plain estimator. One more piece closes the list.
  u32 count;

  TWINSGD_HD u64 total() const { return pieces[count].before; }
  TWINSGD_HD const WeightPiece& piece_of(u64 draw) const {
    return pieces[last_at_most(count, draw, [this](u32 i) { return pieces[i].start; })];
  }
  /// The total weight of this draw and all later ones.
  TWINSGD_HD u64 from(u64 draw) const {
    if (draw >= pieces[count].start) return 0;
    const WeightPiece& piece = piece_of(draw);
    return total() - piece.before - (draw - piece.start) * piece.weight;
  }
  /// The draw that holds this unit of weight.
  TWINSGD_HD u64 draw_at(u64 unit) const {
    const WeightPiece& piece = pieces[last_at_most(count, unit, [this](u32 i) { return pieces[i].before; })];
    return piece.start + (unit - piece.before) / piece.weight;
  }
};

}  // namespace twinsgd
