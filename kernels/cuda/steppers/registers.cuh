// The share of a base or a twin that one thread of a stepper keeps in its registers.
#pragma once

#include "kernels/cuda/job.cuh"

namespace twinsgd::gpu {

/// Which coordinates of a vector one thread holds: quads `step` apart from `first`, or that one alone.
template <int Count>
struct Coordinates {
  static_assert(Count == 1 || Count % 4 == 0);

  u32 first, step;

  template <class Real>
  __device__ __forceinline__ void load(const Real* row, Real (&out)[Count]) const {
    if constexpr (Count == 1) {
      out[0] = row[first];
    } else {
      TWINSGD_UNROLL
      for (int j = 0; j < Count; j += 4) {
        const auto quad = Quad<Real>::load(row + first + j / 4 * step);
        TWINSGD_UNROLL
        for (int i = 0; i < 4; ++i) out[j + i] = quad.at[i];
      }
    }
  }

  template <class Real>
  __device__ __forceinline__ void store(const Real (&in)[Count], Real* row) const {
    if constexpr (Count == 1) {
      row[first] = in[0];
    } else {
      TWINSGD_UNROLL
      for (int j = 0; j < Count; j += 4)
        Quad<Real>{{in[j], in[j + 1], in[j + 2], in[j + 3]}}.store(row + first + j / 4 * step);
    }
  }

  /// By a diagonal matrix, unless that is null.
  template <class Real>
  __device__ __forceinline__ void scale(Real (&vector)[Count], const Real* diagonal) const {
    if (diagonal == nullptr) return;
    Real factors[Count];
    load(diagonal, factors);
    TWINSGD_UNROLL
    for (int j = 0; j < Count; ++j) vector[j] *= factors[j];
  }
};

/// One thread's part of a dot product.
template <class Real, int Count>
__device__ __forceinline__ Real partial_dot(const Real (&a)[Count], const Real (&b)[Count]) {
  Real sum = a[0] * b[0];
  TWINSGD_UNROLL
  for (int j = 1; j < Count; ++j) sum = mul_add(a[j], b[j], sum);
  return sum;
}

/// An average is never taken in plain f32.
template <class Sum>
inline constexpr bool kMayAverage = Sum::kCarry || !kSingle<typename Sum::Real>;

/// Whether a trajectory may have this Part, if its rule's state has so many slots.
template <class Sum>
constexpr __device__ bool may_have_part(int part, int slots) {
  if (part >= kRuleState) return part - kRuleState < slots;
  if (part == kIterateCarry || part == kAverageCarry) return Sum::kCarry;
  return part != kAverage || kMayAverage<Sum>;
}

}  // namespace twinsgd::gpu
