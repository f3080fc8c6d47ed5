// Some neighbouring threads that share one sum.
#pragma once

#include "kernels/cuda/runtime.cuh"

namespace twinsgd::gpu {

/// The Team of kernels/core/measure.hpp. Teams of one warp may diverge, so each names only its own lanes.
struct WarpTeam {
  u32 width;

  /// A power of two that leaves each thread about `each` of `count` items.
  static TWINSGD_HD WarpTeam for_items(u32 count, u32 each = 8) {
    u32 width = 1;
    while (width < kWarp && each * width < count) width *= 2;
    return {width};
  }

  __device__ u32 rank() const { return threadIdx.x & (width - 1); }
  __device__ unsigned mask() const {
    return (kWholeWarp >> (kWarp - width)) << (threadIdx.x % kWarp - rank());
  }
  __device__ bool leads() const { return rank() == 0; }
  // A warp takes its teams' masks one after another, so a team of one does without.
  __device__ void sync() const {
    if (width > 1) __syncwarp(mask());
  }
  __device__ bool any(bool condition) const {
    return width > 1 ? __any_sync(mask(), condition) != 0 : condition;
  }

  __device__ double total(double value) const {
    for (u32 distance = width / 2; distance > 0; distance /= 2)
      value += __shfl_xor_sync(mask(), value, int(distance));
    return value;
  }
  template <class F>
  __device__ void each(int count, F f) const {
    for (int j = int(rank()); j < count; j += int(width)) f(j);
  }
  template <class F>
  __device__ double sum(int count, F f) const {
    double part = 0;
    for (int j = int(rank()); j < count; j += int(width)) part += f(j);
    return total(part);
  }
};

}  // namespace twinsgd::gpu
