// The logistic link in f32 on a GPU's approximate instructions, each good to a few units in the last place.
#pragma once

#include "kernels/core/models/logistic.hpp"
#include "kernels/cuda/runtime.cuh"

namespace twinsgd::gpu {

struct QuickLogistic {
  using Model = Logistic;
  using Link = Logistic::Link<float>;

  static __device__ __forceinline__ Link link(float margin) {
    const float e = exp(clamp_size(margin, kMarginLimit<float>));
    const float weight = reciprocal(1 + e);
    return {margin, weight, e * weight};
  }

  /// Where this is false, Model::link_change must be used.
  static __device__ __forceinline__ bool covers(const Link& at) {
    return abs_of(at.margin) <= float(kMarginLimit<float>);
  }

  /// `factor` times Model::link_change.
  static __device__ __forceinline__ float link_change(const Link& at, float shift, float factor) {
    const float e = exp(min_of(shift, float(2 * kMarginLimit<float>)));
    // Near 0, e - 1 would lose its digits.
    const float series = shift * factorial_series<1, 1, 5>(shift);
    const float growth = pick(abs_of(shift) < 0.125F, series, e - 1);
    return growth * reciprocal(mul_add(at.complement, e, at.weight)) *
           (-factor * (at.weight * at.complement));
  }

 private:
  static __device__ __forceinline__ float exp(float x) { return exp2f(x * 1.44269504F); }

  static __device__ __forceinline__ float reciprocal(float x) {
#ifdef __CUDA_ARCH__
    float result;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
    return result;
#else
    return 1 / x;
#endif
  }
};

}  // namespace twinsgd::gpu
