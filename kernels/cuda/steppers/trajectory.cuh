// One thread's coordinates of a base or a twin, in registers.
#pragma once

#include "kernels/cuda/job.cuh"
#include "kernels/cuda/steppers/group_layout.cuh"

namespace twinsgd::gpu {

/// `Slots` is the size of the rule's state. Part kGradient is the batch's mean gradient so far. On a pool and
/// on the quadratic that is curvature * iterate plus a term for each draw, and it starts as the first.
template <class Sum, int Count, int Slots>
struct Trajectory {
  using Real = typename Sum::Real;
  static constexpr bool kMayAverage = Sum::kCarry || !kSingle<Real>;

  Coordinates<Count> coordinates;
  Real curvature[Count] = {};
  Real at[kParts][Count] = {};

  /// Gradients are held times `scale`.
  __device__ __forceinline__ Trajectory(Coordinates<Count> held, const Real* curvatures, Real scale)
      : coordinates(held) {
    coordinates.load(curvatures, curvature);
    TWINSGD_UNROLL
    for (Real& value : curvature) value *= scale;
  }

  /// `arrays` has one for each Part that the job keeps, and `offset` is this trajectory's place in them.
  __device__ __forceinline__ void load(Real* const* arrays, size_t offset, bool within_batch) {
    TWINSGD_UNROLL
    for (int part = 0; part < kParts; ++part) {
      if (holds(part) && arrays[part] != nullptr) coordinates.load(arrays[part] + offset, at[part]);
    }
    if (!within_batch) begin_batch();
  }

  __device__ __forceinline__ void store(Real* const* arrays, size_t offset) const {
    TWINSGD_UNROLL
    for (int part = 0; part < kParts; ++part) {
      if (holds(part) && arrays[part] != nullptr) coordinates.store(at[part], arrays[part] + offset);
    }
  }

  __device__ __forceinline__ Real margin_part(const Real (&row)[Count]) const {
    Real sum = row[0] * at[kIterate][0];
    TWINSGD_UNROLL
    for (int j = 1; j < Count; ++j) sum = mul_add(row[j], at[kIterate][j], sum);
    return sum;
  }

  __device__ __forceinline__ void add_to_gradient(Real factor, const Real (&point)[Count]) {
    TWINSGD_UNROLL
    for (int j = 0; j < Count; ++j) at[kGradient][j] = mul_add(factor, point[j], at[kGradient][j]);
  }

  /// By a diagonal matrix, unless that is null.
  __device__ __forceinline__ void scale_gradient(const Real* diagonal) {
    if (diagonal == nullptr) return;
    Real factors[Count];
    coordinates.load(diagonal, factors);
    TWINSGD_UNROLL
    for (int j = 0; j < Count; ++j) at[kGradient][j] *= factors[j];
  }

  /// Puts direction(j, state, gradient) in the place of each coordinate's gradient.
  template <class Direction>
  __device__ __forceinline__ void follow_rule(Direction direction) {
    TWINSGD_UNROLL
    for (int j = 0; j < Count; ++j) {
      Real state[Slots + 1];
      TWINSGD_UNROLL
      for (int i = 0; i < Slots; ++i) state[i] = at[kRuleState + i][j];
      at[kGradient][j] = direction(j, state, at[kGradient][j]);
      TWINSGD_UNROLL
      for (int i = 0; i < Slots; ++i) at[kRuleState + i][j] = state[i];
    }
  }

  /// Steps along the direction that follow_rule() left.
  __device__ __forceinline__ void descend(Real minus_eta) {
    TWINSGD_UNROLL
    for (int j = 0; j < Count; ++j) add(kIterate, j, minus_eta, at[kGradient][j]);
    begin_batch();
  }

  __device__ __forceinline__ void update_average(Real weight) {
    TWINSGD_UNROLL
    for (int j = 0; j < Count; ++j) {
      Real gap = at[kIterate][j] - at[kAverage][j];
      if constexpr (Sum::kCarry) gap += at[kIterateCarry][j] - at[kAverageCarry][j];
      add(kAverage, j, weight, gap);
    }
  }

 private:
  static constexpr __device__ bool holds(int part) {
    if (part >= kRuleState) return part - kRuleState < Slots;
    if (part == kIterateCarry || part == kAverageCarry) return Sum::kCarry;
    return part != kAverage || kMayAverage;
  }

  __device__ __forceinline__ void begin_batch() {
    TWINSGD_UNROLL
    for (int j = 0; j < Count; ++j) at[kGradient][j] = curvature[j] * at[kIterate][j];
  }

  __device__ __forceinline__ void add(Part part, int j, Real factor, Real step) {
    State<Real> state{at[part][j], at[part + 1][j]};
    Sum::accept(state, mul_add(factor, step, Sum::origin(state)));
    at[part][j] = state.value;
    at[part + 1][j] = state.carry;
  }
};

}  // namespace twinsgd::gpu
