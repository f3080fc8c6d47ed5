// The index stream as steppers draw it. Each thread of a group makes four draws for all to use.
#pragma once

#include "kernels/core/sampler.hpp"
#include "kernels/cuda/runtime.cuh"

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

}  // namespace twinsgd::gpu
