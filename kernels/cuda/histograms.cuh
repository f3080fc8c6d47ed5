// Counts the replicates' values in bins: Thrust sorts each cell's keys, and the first key of each bin finds
// its end.
#pragma once

#include "kernels/core/operations.hpp"
#include "kernels/cuda/thrust_calls.cuh"

namespace twinsgd::gpu {

/// `keys` is [cell][replicate].
static __global__ void __launch_bounds__(kThreads) make_keys_kernel(const Observations all, u64* keys) {
  const size_t i = size_t(blockIdx.x) * kThreads + threadIdx.x;
  if (i < all.replicates)
    keys[blockIdx.y * all.replicates + i] = key_of_value(all.values[i * all.cells + blockIdx.y]);
}

static __global__ void __launch_bounds__(kThreads)
    list_bins_kernel(const u64* keys, u32 replicates, const int* shifts, ValueBin* bins, u32* listed) {
  const u32 first = blockIdx.x * kThreads + threadIdx.x;
  const int shift = shifts[blockIdx.y];
  keys += size_t(blockIdx.y) * replicates;
  if (first >= replicates || (first > 0 && keys[first - 1] >> shift == keys[first] >> shift)) return;
  u32 last = first;
  for (u32 end = replicates; last + 1 < end;) {
    const u32 middle = last + (end - last) / 2;
    (keys[middle] >> shift == keys[first] >> shift ? last : end) = middle;
  }
  bins[atomicAdd(listed, 1U)] = {keys[first], keys[last], last + 1 - first, blockIdx.y & 0xFFFFU};
}

/// The values are on the card.
inline void count_values(const batched::CountValues& count, Queue& queue, PinnedMemory& pinned) {
  const Observations& all = count.observations;
  const size_t values = all.replicates * all.cells;
  const DeviceMemory keys(values * sizeof(u64)), bins(values * sizeof(ValueBin)),
      scratch(ThrustScratch::bytes_for(all.replicates)), shifts(count.shifts.size_bytes()),
      listed(sizeof(u32));
  queue.wait();
  queue.upload_and_wait(shifts.as<void>(), count.shifts.data(), shifts.bytes(), pinned);
  queue.clear(listed.as<void>(), listed.bytes());
  const Grid grid{dim3(ceil_div<size_t>(all.replicates, kThreads), all.cells)};
  queue.launch(make_keys_kernel, grid, 20.0 * double(values), all, keys.as<u64>());
  for (size_t cell = 0; cell < all.cells; ++cell)
    sort_keys(queue, keys.as<u64>() + cell * all.replicates, all.replicates,
              {scratch.as<char>(), scratch.bytes()});
  queue.launch(list_bins_kernel, grid, 200.0 * double(values), keys.as<const u64>(), u32(all.replicates),
               shifts.as<const int>(), bins.as<ValueBin>(), listed.as<u32>());
  u32 found = 0;
  queue.download_and_wait(&found, listed.as<void>(), sizeof found, pinned);
  count.bins->resize(found);
  queue.download_and_wait(count.bins->data(), bins.as<void>(), found * sizeof(ValueBin), pinned);
}

}  // namespace twinsgd::gpu
