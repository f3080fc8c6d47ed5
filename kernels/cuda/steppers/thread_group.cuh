// The Group of kernels/core/fused_step.hpp, in the registers of some neighbouring threads.
//
// A thread holds Width coordinates, as quads interleaved with its neighbours' so that loads coalesce. Whole
// warps take every branch that shuffles, so a group past the last repeats it and stores nothing.
#pragma once

#include "kernels/cuda/job.cuh"

namespace twinsgd::gpu {

/// With `MayFillBlock`, a group that is wider than a warp has a block to itself, and can sum across it.
template <class Real, int Width, int Twins, bool MayFillBlock>
class ThreadGroup {
 public:
  using V = Real;
  using Vector = Real[Width];

  struct Replacement {
    Vector point;
    Real target;
  };

  Vector point = {}, curvature = {};
  Real target = 0, warp = 0;

  /// `exchange` is shared memory, with a number for each thread of the block.
  __device__ __forceinline__ ThreadGroup(const DeviceJob<Real>& job, u32 lanes, size_t thread, Real* exchange)
      : job_(job),
        exchange_(exchange),
        lanes_(lanes),
        lane_(u32(thread) % lanes),
        active_(thread / lanes < size_t(job.replicates) * job.bundles),
        number_(active_ ? u32(thread / lanes) : job.replicates * job.bundles - 1) {
    load(job.curvature, curvature);
    bool moved = lanes > kWarp && exists(0);
    TWINSGD_UNROLL
    for (int t = 0; t < Twins; ++t) {
      slots_[t] = exists(t) ? record(t).slot : kNoSlot;
      // In a wider group, another warp may already be adding to the mass.
      if (exists(t) && lanes <= kWarp) moved |= record(t).mass != 0;
    }
    twins_moved_ = any(moved);
  }

  __device__ __forceinline__ u32 replicate() const { return number_ / job_.bundles; }
  __device__ __forceinline__ u32 quad_of(int j) const { return j / 4 * lanes_ + lane_; }

  __device__ __forceinline__ void load(const Real* row, Vector& out) const {
    TWINSGD_UNROLL
    for (int j = 0; j < Width; j += 4) {
      const auto quad = Quad<Real>::load(row + 4 * quad_of(j));
      TWINSGD_UNROLL
      for (int i = 0; i < 4; ++i) out[j + i] = quad.at[i];
    }
  }

  /// Moves one Part of each trajectory from memory, or back, if the job has it.
  __device__ __forceinline__ void load_part(int part, bool of_base) {
    TWINSGD_UNROLL
    for (int i = of_base ? 0 : 1; i <= Twins; ++i) {
      if (const Real* row = row_of(i, part)) load(row, state_[i][part]);
    }
  }
  __device__ __forceinline__ void store_part(int part, bool of_base) const {
    TWINSGD_UNROLL
    for (int i = of_base ? 0 : 1; i <= Twins; ++i) {
      Real* row = row_of(i, part);
      TWINSGD_UNROLL
      for (int j = 0; j < Width; j += 4) {
        if (active_ && row != nullptr) quad_at(state_[i][part], j).store(row + 4 * quad_of(j));
      }
    }
  }

  /// Takes note of the slot of draw `at`.
  __device__ __forceinline__ void draw(u64 at, u32 slot) {
    slot_ = slot;
    bool hits = false;
    TWINSGD_UNROLL
    for (int t = 0; t < Twins; ++t) hits |= hit(t);
    warp_is_hit_ = __any_sync(kWholeWarp, hits) != 0;
    if (!warp_is_hit_) return;
    twins_moved_ = true;
    TWINSGD_UNROLL
    for (int t = 0; t < Twins; ++t) {
      if (hit(t) && active_ && lane_ == 0) job_.view.sampler.record_hit(record(t), at);
    }
  }

  // The rest is what fused_step.hpp asks for.

  static constexpr __device__ int size() { return Width; }
  static constexpr __device__ int twin_count() { return Twins; }
  /// Until one of the warp's twins is hit they are all zero, and are skipped.
  __device__ __forceinline__ bool has_twin(int) const { return twins_moved_; }
  __device__ __forceinline__ auto& trajectory(int i) { return state_[i]; }
  __device__ __forceinline__ auto& base() { return state_[0]; }
  __device__ __forceinline__ auto& twin(int t) { return state_[t + 1]; }
  __device__ __forceinline__ bool hit(int t) const { return slot_ == slots_[t]; }
  __device__ __forceinline__ bool any(bool condition) const {
    return warp_is_hit_ && __any_sync(kWholeWarp, condition) != 0;
  }

  __device__ __forceinline__ Replacement replacement(int t) const {
    Replacement other{};
    if (!hit(t)) return other;
    const u32 row = record(t).replacement;
    load(job_.pool + size_t(row) * job_.stride, other.point);
    other.target = job_.targets[row];
    return other;
  }

  /// Summed in a fixed tree, so that every thread gets the same bits.
  __device__ __forceinline__ Real dot(const Vector& a, const Vector& b) const {
    Real sum = a[0] * b[0];
    TWINSGD_UNROLL
    for (int j = 1; j < Width; ++j) sum = mul_add(a[j], b[j], sum);
    TWINSGD_NO_UNROLL
    for (u32 distance = min_of<u32>(lanes_, kWarp) / 2; distance > 0; distance /= 2)
      sum += __shfl_xor_sync(kWholeWarp, sum, int(distance));
    if (!fills_block()) return sum;
    if (lane_ % kWarp == 0) exchange_[lane_ / kWarp] = sum;
    __syncthreads();
    sum = 0;
    TWINSGD_NO_UNROLL
    for (u32 i = 0; i < lanes_ / kWarp; ++i) sum += exchange_[i];
    __syncthreads();
    return sum;
  }

  __device__ __forceinline__ void apply(RuleMap which, Vector& vector) const {
    Vector factors;
    if (const Real* diagonal = job_.diagonal_maps[which]) {
      load(diagonal, factors);
      TWINSGD_UNROLL
      for (int j = 0; j < Width; ++j) vector[j] *= factors[j];
    }
  }

 private:
  static __device__ __forceinline__ Quad<Real> quad_at(const Vector& vector, int j) {
    return {{vector[j], vector[j + 1], vector[j + 2], vector[j + 3]}};
  }

  __device__ __forceinline__ bool fills_block() const { return MayFillBlock && lanes_ > kWarp; }
  __device__ __forceinline__ u32 twin_number(int t) const { return number_ % job_.bundles * Twins + t; }
  __device__ __forceinline__ bool exists(int t) const {
    return twin_number(t) < u32(job_.view.sampler.twins);
  }
  __device__ __forceinline__ Twin& record(int t) const {
    return job_.twins[job_.twin_at(replicate(), twin_number(t))];
  }

  /// Null if there is no such trajectory or part.
  __device__ __forceinline__ Real* row_of(int i, int part) const {
    Real* all = i == 0 ? job_.base_parts[part] : job_.twin_parts[part];
    if (all == nullptr || (i > 0 && !exists(i - 1))) return nullptr;
    return all + (i == 0 ? number_ : job_.twin_at(replicate(), twin_number(i - 1))) * job_.stride;
  }

  const DeviceJob<Real>& job_;
  Real* const exchange_;
  const u32 lanes_, lane_;
  const bool active_;
  const u32 number_;  ///< Of the group: [replicate][bundle].
  bool twins_moved_ = false, warp_is_hit_ = true;
  u32 slot_ = 0;
  u32 slots_[Twins] = {};
  Vector state_[1 + Twins][kParts] = {};
};

}  // namespace twinsgd::gpu
