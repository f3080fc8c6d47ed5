// The index stream as steppers draw it. Each thread of a group draws four updates for all to use.
#pragma once

#include "kernels/core/sampler.hpp"
#include "kernels/cuda/runtime.cuh"

namespace twinsgd::gpu {

struct alignas(8) TapeEntry {
  u32 slot;
  u32 point;  ///< Its row in the table of points.
};

/// The slots of updates k to k + 3, where k is a multiple of 4.
__device__ __forceinline__ Quad<u32> four_slots(const Sampler& sampler, u64 replicate, u64 k) {
  if (sampler.single_pass) return {{u32(k), u32(k + 1), u32(k + 2), u32(k + 3)}};
  const Stream stream = sampler.index_stream(replicate);
  const Words words = stream(k / 4, 0);
  Quad<u32> slots;
  TWINSGD_UNROLL
  for (u32 i = 0; i < 4; ++i) slots.at[i] = finish_draw(stream, k + i, words.word[i], sampler.slots);
  return slots;
}

}  // namespace twinsgd::gpu
