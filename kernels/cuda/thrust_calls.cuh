// The sort and the selection that Thrust does for a wave. Both are on whole numbers, so their results cannot
// differ from run to run.
#pragma once

#include "kernels/core/sample_fit.hpp"
#include "kernels/cuda/queue.cuh"

namespace twinsgd::gpu {

inline constexpr size_t kThrustBytesPerItem = 9;

/// Device memory that Thrust may use, since an allocation of its own would make the host wait.
struct ThrustScratch {
  char* memory;
  size_t bytes;

  static size_t bytes_for(size_t items) { return items == 0 ? 0 : kThrustBytesPerItem * items + 4096; }
};

void sort_keys(Queue& queue, u64* keys, size_t count, ThrustScratch scratch);

/// Lists, in order, the places of the fits that are not done, and returns how many there are. It waits.
u32 select_unsettled(Queue& queue, const FitProgress* fits, u32 count, u32* places, ThrustScratch scratch);

}  // namespace twinsgd::gpu
