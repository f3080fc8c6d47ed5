// Tasks that sum each replicate's losses, or count its mistakes, over the pool at a checkpoint.
#pragma once

#include "kernels/cuda/product.cuh"
#include "kernels/cuda/task.cuh"

namespace twinsgd::gpu {

/// Lays the iterates out by coordinate, for the products with the pool.
struct GatherIterates : Task {
  TWINSGD_HD size_t threads(const auto& job, const Segment& segment) const {
    const bool wanted = job.offsets != nullptr || job.iterates != nullptr;
    return wanted && segment.checkpoint >= 0 ? size_t(job.replicates) * job.view.d : 0;
  }
  double cost(const auto&, const Segment&) const { return 200; }

  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Segment&, size_t thread) const {
    const size_t r = thread % job.replicates;
    const size_t j = thread / job.replicates;
    const double carry = job.w_carry == nullptr ? 0 : job.w_carry[job.base_at(r) + j];
    const Real w = job.w[job.base_at(r) + j];
    const size_t at = job.in_tile(u32(r), j, job.stride);
    if (job.offsets != nullptr) job.offsets[at] = Real(w - job.view.optimum[j] + carry);
    if (job.iterates != nullptr) job.iterates[at] = w;
  }
};

/// Has cuBLAS fill in pool_margins from `vectors`, in each job that uses it and is at a checkpoint.
template <class Real>
void multiply_by_pool(const Round<Real>& round, Real* PoolArrays<Real>::*vectors) {
  for (size_t i = 0; i < round.jobs.size(); ++i) {
    const DeviceJob<Real>& job = round.jobs[i];
    if (!job.uses_blas || job.*vectors == nullptr || round.segments[i].checkpoint < 0) continue;
    const u32 rows = job.view.sampler.rows.size;
    const u32 width = job.pool_tiling.width;
    for (size_t tile = 0; tile < job.pool_tiling.tiles; ++tile) {
      round.queue.multiply(MatrixProduct<Real>{job.pool, job.*vectors + tile * job.stride * width,
                                               job.pool_margins + tile * rows * width, rows, 4 * job.quads(),
                                               width, job.stride, width, width});
    }
  }
}

/// The margins of four replicates' `vectors` on `count` rows. Without cuBLAS they never reach memory.
template <class Real>
__device__ __forceinline__ Tile<Real> margins_of(const DeviceJob<Real>& job, const Real* vectors,
                                                 u32 first_replicate, u32 first_row, u32 count) {
  const size_t width = job.pool_tiling.width;
  if (!job.uses_blas) {
    return Tile<Real>::product(job.pool + size_t(first_row) * job.stride, job.stride, count,
                               vectors + first_replicate, width, job.quads());
  }
  const Real* margins =
      job.pool_margins + job.in_tile(first_replicate, first_row, job.view.sampler.rows.size);
  Tile<Real> tile;
  TWINSGD_UNROLL
  for (u32 i = 0; i < Tile<Real>::kRows; ++i)
    tile.rows[i] = Quad<Real>::load(margins + min_of(i, count - 1) * width);
  return tile;
}

/// A thread takes four replicates over one tile of the pool. `OfSample` is for the jobs that also weigh rows
/// by their sample.
template <class Loss, bool OfSample>
struct PoolRiskProduct : Task {
  TWINSGD_HD size_t threads(const auto& job, const Segment& segment) const {
    if (job.sums == nullptr || segment.checkpoint < 0 || job.weighs_sample != OfSample) return 0;
    return size_t(job.fours()) * job.pool_tiles();
  }
  double cost(const auto& job, const Segment&) const {
    return 4.0 * std::min(job.pool_tile, job.view.sampler.rows.size) *
           (70 + (job.uses_blas ? 0 : 5 * job.quads()) + (OfSample ? job.lookup_cost() : 0));
  }

  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Segment& segment, size_t thread) const {
    const u32 first_replicate = job.first_of_four(thread);
    const u32 tile = u32(thread / job.fours());
    const u32 end = u32(min_of<u64>(job.view.sampler.rows.size, u64(tile + 1) * job.pool_tile));
    for (u32 first = tile * job.pool_tile; first < end; first += kPoolBlock) {
      PoolSums<Real> sums[4] = {};
      for (u32 row = first; row < min_of(end, first + kPoolBlock); row += Tile<Real>::kRows)
        add_rows(job, segment, first_replicate, row, min_of(end - row, Tile<Real>::kRows), sums);
      TWINSGD_UNROLL
      for (u32 i = 0; i < 4; ++i) {
        if (first_replicate + i >= job.replicates) continue;
        PoolSums<double>& total = job.sums[size_t(first_replicate + i) * job.pool_tiles() + tile];
        const PoolSums<double> before = first == tile * job.pool_tile ? PoolSums<double>{} : total;
        total = {before.remainder + sums[i].remainder, before.sample + sums[i].sample,
                 before.difference + sums[i].difference};
      }
    }
  }

 private:
  template <class Real>
  static __device__ __forceinline__ void add_rows(const DeviceJob<Real>& job, const Segment& segment,
                                                  u32 first_replicate, u32 first_row, u32 count,
                                                  PoolSums<Real> (&sums)[4]) {
    const size_t pool_rows = job.view.sampler.rows.size;
    const bool looked_up = OfSample && job.counts == nullptr;
    const u32 held = looked_up ? job.rows_in_samples(first_replicate, first_row, count) : 0;
    Tile<Real> tile = margins_of(job, job.offsets, first_replicate, first_row, count);
    // In f64 a row's losses are long, so eight copies would gain little and be slow to compile.
#ifdef __CUDACC__
#pragma unroll(kSingle <Real> ? 8 : 1)
#endif
    for (u32 i = 0; i < Tile<Real>::kRows; ++i) {
      const Quad<Real> shifts = tile.take_first_row();
      if (i >= count) continue;
      const size_t row = first_row + i;
      const auto fields = Quad<Real>::load(job.anchors + 4 * row);
      const Anchor<Real> anchor{fields.at[0], {fields.at[1], fields.at[2], fields.at[3]}};
      const double* controls = job.view.gap_baseline;
      const Real control =
          !OfSample || controls == nullptr ? 0 : Real(controls[segment.checkpoint * pool_rows + row]);
      TWINSGD_UNROLL
      for (u32 j = 0; j < 4; ++j) {
        if constexpr (OfSample) {
          const u32 times =
              looked_up ? held >> (4 * i + j) & 1
                        : job.counts[min_of(first_replicate + j, job.replicates - 1) * pool_rows + row];
          sums[j].template add_all<Loss>(anchor, shifts.at[j], job.pool_share, job.point_share * Real(times),
                                         control);
        } else {
          sums[j].template add_risk<Loss>(anchor, shifts.at[j]);
        }
      }
    }
  }
};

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
