// Orders each job's replicates by when their one twin is first hit.
//
// Until then a twin equals its base, and a warp whose twins all do skips them. In their own order, the first
// hit among a warp's 32 would come almost at once. The order changes no result.
#pragma once

#include "kernels/cuda/steppers/draws.cuh"
#include "kernels/cuda/task.cuh"

namespace twinsgd::gpu {

/// Writes keys of the job, the time and the replicate, from the high bits down, for the wave to sort.
struct FindFirstHits : Task {
  static constexpr u32 kTimes = 256;
  /// A longer search would be a long launch for one thread.
  static constexpr u64 kMostSearched = 1 << 14;

  TWINSGD_HD size_t threads(const auto& job, const Segment&) const {
    return job.order == nullptr ? 0 : job.replicates;
  }
  double cost(const auto& job, const Segment&) const {
    return 30.0 * std::min<u32>(job.view.sampler.shape.slots.size, kMostSearched);
  }

  __device__ void operator()(const auto& job, const Segment&, size_t r) const {
    const Sampler& sampler = job.view.sampler;
    const u32 slot = job.twins[r].slot;
    u64 end = job.segments.draws();
    // Every other order begins with the slots in turn.
    u64 first = slot;
    if (sampler.order.is<WithReplacement>()) {
      end = min_of(end, kMostSearched);
      for (first = 0; first < end; first += 4) {
        Quad<u32> slots;
        WithReplacement::slots(sampler.index_stream(job.first + r), first, slots.at);
        if (includes_slot(slots, slot)) break;
      }
    }
    job.order[r] = (u64(job.place_in_wave) * kTimes + min_of(first, end) * (kTimes - 1) / end) << 32 | r;
  }
};

}  // namespace twinsgd::gpu
