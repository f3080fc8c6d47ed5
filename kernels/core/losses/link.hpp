// What a loss works out from a row's margin a.x and its target.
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

}  // namespace twinsgd
