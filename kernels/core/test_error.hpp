// Counts a classifier's mistakes, with a tie as half of one.
#pragma once

#include "kernels/core/lane.hpp"

namespace twinsgd {

/// A row that shares no feature with the points seen so far has a margin of exactly 0 in the user's
/// coordinates, but only up to rounding in the simulation basis. So a margin is a tie if it is at most this
/// times the lengths of the row and the iterate.
template <class Real>
inline constexpr Real kTieWidth = sizeof(Real) == 4 ? 0x1p-21 : 0x1p-46;

/// 2 for a mistake and 1 for a tie. `agreement` is the margin times the class.
template <class Real>
TWINSGD_HD u32 half_mistakes(Real agreement, Real tie) {
  return u32(agreement < -tie) + u32(agreement <= tie);
}

}  // namespace twinsgd
