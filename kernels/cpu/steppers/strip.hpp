// A few vectors of a row, whose sums over many rows stay in registers.
#pragma once

#include "kernels/cpu/simd/pack.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

/// Vectors past the row's end repeat its last one, and store the same numbers again.
template <class Real>
struct RowStrip {
  static constexpr int kVectors = 4;
  static constexpr size_t kLanes = Pack<Real>::kLanes, kWidth = kVectors * kLanes;

  size_t at[kVectors];

  HWY_INLINE RowStrip(size_t first, size_t stride) {
    TWINSGD_UNROLL
    for (int v = 0; v < kVectors; ++v) at[v] = std::min(first + v * kLanes, stride - kLanes);
  }
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
