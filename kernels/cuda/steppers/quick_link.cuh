// A loss's link, by a GPU's approximate instructions where the loss has such a form in f32.
#pragma once

#include "kernels/core/losses.hpp"
#include "kernels/cuda/runtime.cuh"

namespace twinsgd::gpu {

template <class Loss, class Real = float>
struct QuickLink {
  static __device__ __forceinline__ auto link(Real margin, Real target) { return Loss::link(margin, target); }
  /// For sums that must cancel exactly where the loss's own do.
  static __device__ __forceinline__ auto link_exact_at_zero(Real margin, Real target) {
    return link(margin, target);
  }
  /// Where this is false, Loss::residual_change must be used.
  static __device__ __forceinline__ bool covers(const auto&) { return true; }
  /// `factor` times Loss::residual_change.
  static __device__ __forceinline__ Real residual_change(const auto& at, Real shift, Real factor) {
    return factor * Loss::residual_change(at, shift);
  }
};

/// Each approximate instruction is good to a few units in the last place.
template <>
struct QuickLink<Logistic, float> {
  static __device__ __forceinline__ Link<float, 4> link(float margin, float target) {
    const float u = target * margin;
    const float e = exp(clamp_size(u, kMarginLimit<float>));
    const float wrong = reciprocal(1 + e);
    return {target * wrong, {u, wrong, e * wrong, target}};
  }

  static __device__ __forceinline__ Link<float, 4> link_exact_at_zero(float margin, float target) {
    Link<float, 4> at = link(margin, target);
    at.residual = pick(margin == 0, 0.5F * target, at.residual);
    return at;
  }

  static __device__ __forceinline__ bool covers(const Link<float, 4>& at) {
    return abs_of(at.saved[Logistic::kAgreement]) <= float(kMarginLimit<float>);
  }

  static __device__ __forceinline__ float residual_change(const Link<float, 4>& at, float shift,
                                                          float factor) {
    const float s = at.saved[Logistic::kTarget] * shift;
    const float e = exp(min_of(s, float(2 * kMarginLimit<float>)));
    // Near 0, e - 1 would lose its digits.
    const float series = s * factorial_series<1, 1, 5>(s);
    const float growth = pick(abs_of(s) < 0.125F, series, e - 1);
    return growth * reciprocal(mul_add(at.saved[Logistic::kProbCorrect], e, at.saved[Logistic::kProbWrong])) *
           (-factor * (at.residual * at.saved[Logistic::kProbCorrect]));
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
