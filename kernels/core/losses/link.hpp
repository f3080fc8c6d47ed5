// What a loss, or a count of mistakes, works out from a row's margin a.x and its target.
#pragma once

#include <algorithm>

#include "kernels/core/math.hpp"

namespace twinsgd {

template <class V, int Saved>
struct Link {
  static constexpr int kSaved = Saved;

  V residual;  ///< Minus the loss's derivative in the margin, so the row's gradient is -residual * a.
  V saved[std::max(Saved, 1)];  ///< What the loss needs to find the residual's change.
};

/// A row's loss near one margin. It is four numbers, which a GPU loads at once.
template <class V>
struct Anchor {
  V residual;
  V saved[3];
};

/// l(margin + shift) - l(margin), without the cancellation of subtracting the two.
template <class Loss, class V>
TWINSGD_HD V loss_change(const Anchor<V>& anchor, const V& shift) {
  return neg_mul_add(anchor.residual, shift, Loss::remainder(anchor, shift));
}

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
