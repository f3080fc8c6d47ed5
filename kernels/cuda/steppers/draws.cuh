// The index stream as steppers draw it. Each thread of a group makes four draws for all to use.
#pragma once

#include "kernels/cuda/job.cuh"

namespace twinsgd::gpu {

struct alignas(8) Draw {
  u32 slot;
  u32 point;  ///< Its row in the table of points.
};

/// The slots of four draws from `first`, a multiple of 4.
__device__ __forceinline__ Quad<u32> four_slots(const Sampler& sampler, u64 replicate, u64 first) {
  Quad<u32> slots;
  sampler.order.visit(
      [&]<class Order>(Order) { Order::slots(sampler.index_stream(replicate), first, slots.at); });
  return slots;
}

__device__ __forceinline__ bool includes_slot(const Quad<u32>& slots, u32 slot) {
  return (slots.at[0] == slot) | (slots.at[1] == slot) | (slots.at[2] == slot) | (slots.at[3] == slot);
}

/// Consecutive draws of one replicate, in shared memory. The groups of a warp interleave theirs, so that
/// their reads fall in different banks.
class DrawRun {
 public:
  /// `memory` has four draws for each thread of the block. `sharers` is a power of two, at most a warp.
  __device__ __forceinline__ DrawRun(Draw* memory, u32 sharers)
      : draws_(memory + threadIdx.x / kWarp * 4 * kWarp + threadIdx.x % kWarp / sharers),
        sharers_(sharers),
        spacing_(kWarp / sharers) {}

  __device__ __forceinline__ int size() const { return int(4 * sharers_); }
  __device__ __forceinline__ const Draw& operator[](int i) const { return draws_[i * spacing_]; }

  /// The whole warp must call this. `first` is a multiple of 4.
  template <class Model, class Real>
  __device__ __forceinline__ void make(const DeviceJob<Real>& job, u64 replicate, u64 first) {
    const Sampler& sampler = job.view.sampler;
    const u32 own = 4 * (threadIdx.x & (sharers_ - 1));
    const Quad<u32> slots = four_slots(sampler, replicate, first + own);
    Draw* entries = draws_ + own * spacing_;
    __syncwarp();
    TWINSGD_UNROLL
    for (u32 i = 0; i < 4; ++i) entries[i * spacing_].slot = slots.at[i];
    TWINSGD_NO_UNROLL
    for (u32 i = 0; i < 4; ++i) {
      Draw& entry = entries[i * spacing_];
      if constexpr (Model::kPool) {
        entry.point = sampler.row_at(replicate, entry.slot);
      } else {
        entry.point = job.source == Source::kWindow ? u32(first + own + i) % kWindow : entry.slot;
      }
    }
    __syncwarp();
  }

 private:
  Draw* const draws_;
  const u32 sharers_, spacing_;
};

}  // namespace twinsgd::gpu
