// Tasks that measure a wave at a checkpoint, with part of a warp to each replicate.
#pragma once

#include "kernels/core/sample_fit.hpp"
#include "kernels/cuda/job.cuh"

namespace twinsgd::gpu {

/// The Team of kernels/core/measure.hpp. Teams of one warp may diverge, so each names only its own lanes.
struct WarpTeam {
  u32 width;

  /// A power of two that leaves each thread about eight of `count` items.
  static TWINSGD_HD WarpTeam for_items(u32 count) {
    u32 width = 1;
    while (width < kWarp && 8 * width < count) width *= 2;
    return {width};
  }

  __device__ u32 rank() const { return threadIdx.x & (width - 1); }
  __device__ unsigned mask() const {
    return (kWholeWarp >> (kWarp - width)) << (threadIdx.x % kWarp - rank());
  }
  __device__ bool leads() const { return rank() == 0; }
  __device__ void sync() const { __syncwarp(mask()); }

  __device__ double total(double value) const {
    for (u32 distance = width / 2; distance > 0; distance /= 2)
      value += __shfl_xor_sync(mask(), value, int(distance));
    return value;
  }
  template <class F>
  __device__ void each(int count, F f) const {
    for (int j = int(rank()); j < count; j += int(width)) f(j);
  }
  template <class F>
  __device__ double sum(int count, F f) const {
    double part = 0;
    for (int j = int(rank()); j < count; j += int(width)) part += f(j);
    return total(part);
  }
};

struct FitSamples {
  template <class Real>
  TWINSGD_HD size_t size(const DeviceJob<Real>& job, const Leg&) const {
    return job.fit_gains == nullptr ? 0 : size_t(job.live) * WarpTeam::for_items(job.stride).width;
  }
  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Leg&, size_t item) const {
    static_assert(SampleFit<WarpTeam, Real>::kVectors == kFitVectors);
    const WarpTeam team = WarpTeam::for_items(job.stride);
    const size_t row = job.row(item / team.width);
    const double gain = SampleFit<WarpTeam, Real>{team,
                                                  job.view,
                                                  job.pool,
                                                  job.stride,
                                                  job.inverse_hessian,
                                                  job.counts + row * job.view.sampler.rows.size,
                                                  job.scratch + row * job.scratch_size}
                            .gain();
    if (team.leads()) job.fit_gains[row] = gain;
  }
};

struct CentreOnOptimum {
  template <class Real>
  TWINSGD_HD size_t size(const DeviceJob<Real>& job, const Leg& leg) const {
    return job.offsets == nullptr || leg.checkpoint < 0 ? 0 : size_t(job.live) * job.view.d;
  }
  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Leg&, size_t item) const {
    const size_t r = item / job.view.d;
    const size_t j = item % job.view.d;
    const double carry = job.w_carry == nullptr ? 0 : job.w_carry[job.base_at(r) + j];
    job.offsets[job.row(r) * job.stride + j] = Real(job.w[job.base_at(r) + j] - job.view.optimum[j] + carry);
  }
};

/// Adds one tile of the pool's rows to the sums of one panel's live replicates.
template <class Real>
struct SumPoolTile {
  const Real* shifts;  ///< [replicate of the panel][row of the tile]
  u32 panel_row, first_row, rows;
  u32 tile_first, tile_size;

  TWINSGD_HD size_t size(const DeviceJob<Real>&, const Leg&) const {
    return size_t(rows) * WarpTeam::for_items(tile_size).width;
  }
  __device__ void operator()(const DeviceJob<Real>& job, const Leg& leg, size_t item) const {
    const WarpTeam team = WarpTeam::for_items(tile_size);
    const size_t row = first_row + item / team.width;
    const size_t pool_rows = job.view.sampler.rows.size;
    const size_t spacing = job.anchor_stride;
    const Real pool_share = Real(1.0 / double(pool_rows));
    const Real per_point = Real(1.0 / job.view.sampler.slots.size);
    PoolSums<Real> sums{};
    for (u32 i = team.rank(); i < tile_size; i += team.width) {
      const size_t pool_row = tile_first + i;
      const Real* at = job.anchors + pool_row;
      const Logistic::Anchor<Real> anchor{at[0], at[spacing], at[2 * spacing], at[3 * spacing]};
      const Real shift = shifts[(row - panel_row) * tile_size + i];
      if (job.counts == nullptr) {
        sums.add_risk(anchor, shift);
      } else {
        const double* control = job.view.control;
        sums.add_all(anchor, shift, pool_share, per_point * Real(job.counts[row * pool_rows + pool_row]),
                     control == nullptr ? 0 : Real(control[leg.checkpoint * pool_rows + pool_row]));
      }
    }
    PoolSums<double> total{team.total(sums.remainder), 0, 0};
    if (job.counts != nullptr)
      total = {total.remainder, team.total(sums.sample), team.total(sums.difference)};
    if (!team.leads()) return;
    const PoolSums<double> before = tile_first == 0 ? PoolSums<double>{} : job.sums[row];
    job.sums[row] = {before.remainder + total.remainder, before.sample + total.sample,
                     before.difference + total.difference};
  }
};

template <class Model>
struct MeasureReplicates {
  template <class Real>
  TWINSGD_HD size_t size(const DeviceJob<Real>& job, const Leg& leg) const {
    return leg.checkpoint < 0 ? 0 : size_t(job.live) * WarpTeam::for_items(job.stride).width;
  }
  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Leg& leg, size_t item) const {
    const WarpTeam team = WarpTeam::for_items(job.stride);
    const size_t r = item / team.width;
    const size_t row = job.row(r);
    const size_t deltas = job.twin_at(r) * job.stride;
    Replicate<Real> replicate{job.stride,
                              job.w + job.base_at(r),
                              job.w_carry == nullptr ? nullptr : job.w_carry + job.base_at(r),
                              job.deltas + deltas,
                              {},
                              job.twins + job.twin_at(r),
                              job.twin_points(r),
                              job.sums == nullptr ? PoolSums<double>{} : job.sums[row],
                              job.fit_gains == nullptr ? 0 : job.fit_gains[row],
                              job.scratch + row * job.scratch_size};
    TWINSGD_UNROLL
    for (int i = 0; i < kNorms; ++i)
      replicate.mapped[i] = job.mapped[i] == nullptr ? nullptr : job.mapped[i] + deltas;
    measure<Model>(team, job.view, replicate, leg.checkpoint, job.values + row * job.cells);
  }
};

}  // namespace twinsgd::gpu
