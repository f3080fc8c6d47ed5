// The task that counts the pool's rows that each replicate misclassifies at a checkpoint.
#pragma once

#include "kernels/cuda/tasks/pool_risks.cuh"

namespace twinsgd::gpu {

/// A thread takes four replicates over one tile of the pool.
struct CountMistakes : Task {
  TWINSGD_HD size_t threads(const auto& job, const Segment& segment) const {
    if (job.half_mistakes == nullptr || segment.checkpoint < 0) return 0;
    return size_t(job.fours()) * job.pool_tiles();
  }
  double cost(const auto& job, const Segment&) const {
    return 4.0 * std::min(job.pool_tile, job.view.sampler.rows.size) *
           (20 + (job.uses_blas ? 0 : 5 * job.quads()) + job.lookup_cost());
  }

  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Segment&, size_t thread) const {
    const u32 first_replicate = job.first_of_four(thread);
    const u32 tile = u32(thread / job.fours());
    const u32 end = u32(min_of<u64>(job.view.sampler.rows.size, u64(tile + 1) * job.pool_tile));
    const Real* iterates = job.iterates + job.in_tile(first_replicate, 0, job.stride);
    Real ties[4] = {};
    for (int j = 0; j < job.view.d; ++j) {
      const auto w = Quad<Real>::load(iterates + size_t(j) * job.pool_tiling.width);
      TWINSGD_UNROLL
      for (u32 i = 0; i < 4; ++i) ties[i] = mul_add(w.at[i], w.at[i], ties[i]);
    }
    TWINSGD_UNROLL
    for (Real& tie : ties) tie = kTieWidth<Real> * root(tie);

    u32 halves[4] = {};
    for (u32 first = tile * job.pool_tile; first < end; first += Tile<Real>::kRows) {
      const u32 count = min_of(end - first, Tile<Real>::kRows);

      const u32 trained_on = job.view.sampler.split ? job.rows_in_samples(first_replicate, first, count) : 0;
      const auto margins = margins_of(job, job.iterates, first_replicate, first, count);
      TWINSGD_UNROLL
      for (u32 i = 0; i < Tile<Real>::kRows; ++i) {
        if (i >= count) continue;
        const Real length = job.row_lengths[first + i];
        const Real target = job.targets[first + i];
        TWINSGD_UNROLL
        for (u32 j = 0; j < 4; ++j) {
          if ((trained_on >> (4 * i + j) & 1) == 0)
            halves[j] += half_mistakes(target * margins.rows[i].at[j], ties[j] * length);
        }
      }
    }
    TWINSGD_UNROLL
    for (u32 i = 0; i < 4; ++i) {
      if (first_replicate + i < job.replicates)
        job.half_mistakes[size_t(first_replicate + i) * job.pool_tiles() + tile] = halves[i];
    }
  }
};

}  // namespace twinsgd::gpu
