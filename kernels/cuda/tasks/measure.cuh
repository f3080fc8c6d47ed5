// Tasks that fit and measure a wave's replicates, with part of a warp to each.
#pragma once

#include "kernels/cuda/task.cuh"
#include "kernels/cuda/warp_team.cuh"

namespace twinsgd::gpu {

/// Takes each fit that has not settled a bounded way further.
template <class Loss>
struct FitSamples : Task {
  static constexpr bool kInDouble = true;

  const u32* unsettled;  ///< Their places among the wave's fits, in order. Null for all of them.
  u32 count;

  static TWINSGD_HD u32 rows_at_once(const auto& job) {
    return (1 << 21) / max_of(job.stride, job.lookup_cost() > 0 ? 2048U : 256U);
  }
  TWINSGD_HD size_t threads(const auto& job, const Segment&) const {
    return job.fits == nullptr
               ? 0
               : size_t(min_of(job.replicates, count)) * WarpTeam::for_items(job.stride).width;
  }
  double cost(const auto& job, const Segment&) const {
    return rows_at_once(job) *
           (30 + job.lookup_cost() + 4.0 * job.stride / WarpTeam::for_items(job.stride).width);
  }

  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Segment&, size_t thread) const {
    const WarpTeam team = WarpTeam::for_items(job.stride);
    size_t r = thread / team.width;
    if (unsettled != nullptr) {
      // This job's come after those of the earlier jobs.
      r +=
          last_at_most(count + 1, job.first_fit, [this](u32 i) { return i == 0 ? 0 : unsettled[i - 1] + 1; });
      r = r < count ? unsettled[r] - job.first_fit : job.replicates;
      if (r >= job.replicates) return;
    }
    FitProgress progress = job.fits[r];
    SampleFit<Loss, WarpTeam, Real>{team,
                                    job.view,
                                    job.pool,
                                    job.targets,
                                    job.stride,
                                    job.inverse_hessian,
                                    job.row_counts(r),
                                    job.scratch + r * job.scratch_size}
        .advance(progress, rows_at_once(job));
    team.sync();
    if (team.leads()) job.fits[r] = progress;
  }
};

template <class Model>
struct MeasureReplicates : Task {
  static constexpr bool kInDouble = true;

  TWINSGD_HD size_t threads(const auto& job, const Segment& segment) const {
    return segment.checkpoint < 0 ? 0 : size_t(job.replicates) * WarpTeam::for_items(job.stride).width;
  }
  double cost(const auto& job, const Segment&) const {
    return (job.view.sampler.twins + 2) * (30 + 10.0 * job.stride / WarpTeam::for_items(job.stride).width);
  }

  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Segment& segment, size_t thread) const {
    const WarpTeam team = WarpTeam::for_items(job.stride);
    const size_t r = thread / team.width;
    const size_t deltas = job.twin_at(r) * job.stride;
    Replicate<Real> replicate{job.stride,
                              job.w + job.base_at(r),
                              job.w_carry == nullptr ? nullptr : job.w_carry + job.base_at(r),
                              job.deltas + deltas,
                              job.twins + job.twin_at(r),
                              job.twin_points(r),
                              job.targets,
                              job.fits == nullptr ? 0 : job.fits[r].gain,
                              job.scratch + r * job.scratch_size};
    TWINSGD_UNROLL
    for (int i = 0; i < kNorms; ++i)
      replicate.mapped[i] = job.mapped[i] == nullptr ? nullptr : job.mapped[i] + deltas;
    if (Model::kPool && job.sums != nullptr) {
      const int tiles = int(job.pool_tiles());
      const PoolSums<double>* sums = job.sums + r * tiles;
      replicate.sums.remainder = team.sum(tiles, [=](int i) { return sums[i].remainder; });
      if (job.weighs_sample) {
        replicate.sums.sample = team.sum(tiles, [=](int i) { return sums[i].sample; });
        replicate.sums.difference = team.sum(tiles, [=](int i) { return sums[i].difference; });
      }
    }
    if (Model::kPool && job.half_mistakes != nullptr) {
      const u32* halves = job.half_mistakes + r * job.pool_tiles();
      replicate.half_mistakes = team.sum(int(job.pool_tiles()), [=](int i) { return double(halves[i]); });
    }
    measure<Model>(team, job.view, replicate, segment.checkpoint, job.values + r * job.cells);
  }
};

}  // namespace twinsgd::gpu
