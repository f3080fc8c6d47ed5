// What kernels are told about a job.
#pragma once

#include "kernels/core/fused_step.hpp"
#include "kernels/core/sample_fit.hpp"
#include "kernels/cuda/launch_shape.hpp"
#include "kernels/cuda/runtime.cuh"
#include "kernels/cuda/segments.hpp"

namespace twinsgd::gpu {

/// One row of a job's output.
struct MergedChunks {
  u64 first, count;
};

// Each group of tasks has its own arrays. They are null where a job has no use for them, and `r` counts the
// job's replicates from 0.

/// For every stepper.
template <class Real>
struct RunArrays {
  const Real *curvature, *diagonal_maps[kRuleMaps];
  Real* base_parts[kParts];    ///< [r][bundle][coordinate]
  Real* twin_parts[kParts];    ///< [r][twin][coordinate]
  Real *w, *w_carry, *deltas;  ///< Those parts that are measured.
  Twin* twins;                 ///< [r][twin]
  u64* order;                  ///< Sorted keys that each end in a replicate: see tasks/twin_order.cuh.
  u32 place_in_wave;
};

/// For tasks/start.cuh, without a pool.
template <class Real>
struct PointArrays {
  const Real *noise_stddev, *noise_cholesky;
  // The white ones are before dense colouring.
  Real *twin_samples, *white_twin_samples;  ///< [r][2 twins + 1][coordinate]
  Real *points, *white_points;              ///< [r][held point][coordinate]
  double* variate_sums;                     ///< [r][coordinate]
  u32* drawn_slots;  ///< [r][1 + drawn_places]: how many are drawn, and a hash table of each plus 1.
  u32 drawn_places;
};

/// For steppers/hit_scan.cuh.
template <class Real>
struct ScanTables {
  Real* hit_gains;    ///< [update of the segment][part][coordinate]
  u64* hit_masses;    ///< [draw of the segment]
  double* retention;  ///< [part at the end][part at the start][coordinate]
};

/// For the tasks that sum over a pool, or over blocks of it.
template <class Real>
struct PoolArrays {
  const Real *pool, *targets, *row_lengths;
  const Real* anchors;           ///< [pool row][number of its Anchor]
  Real pool_share, point_share;  ///< One over the pool's rows, and over n.
  Tiling pool_tiling;
  Real* offsets;           ///< [tile][coordinate][place in the tile]: w less the optimum.
  Real* iterates;          ///< Like offsets, but w itself.
  Real* pool_margins;      ///< [tile][pool row][place in the tile]: cuBLAS's product of the pool and either.
  u32* half_mistakes;      ///< [r][tile of the pool]
  bool weighs_sample;      ///< Whether the sums over the pool weigh each row by its share of the sample.
  u32* counts;             ///< [r][pool row]
  PoolSums<double>* sums;  ///< [r][tile of the pool]
  const SampledView* sampled;  ///< [checkpoint]
  Real* sampled_vectors;       ///< [r][SampledVector][coordinate]
  double sampled_rows;         ///< The most that a replicate reads at a checkpoint.
};

/// For tasks/measure.cuh and tasks/linear_control.cuh.
template <class Real>
struct MeasureArrays {
  const Real* factors[kNorms];  ///< stride x stride
  Real* mapped[kNorms];         ///< Like deltas.
  const double* inverse_hessian;
  FitProgress* fits;  ///< [r]
  u32 first_fit;      ///< Where those begin among the wave's.
  double* scratch;
  size_t scratch_size;
  float* control_state;          ///< [r][ControlRow][part][mode]
  double *values, *corrections;  ///< [r][cell]
};

/// For tasks/reduce.cuh.
struct MomentArrays : MomentsReducer {
  Moments* chunk_moments;  ///< [chunk][cell]
  const MergedChunks* merged;
  u32 output_rows;
  Moments* output;  ///< [output row][cell]
};

template <class Real>
struct DeviceJob : RunArrays<Real>,
                   PointArrays<Real>,
                   ScanTables<Real>,
                   PoolArrays<Real>,
                   MeasureArrays<Real>,
                   MomentArrays {
  ProblemView view;
  Segments segments;
  u64 first;  ///< The first replicate.
  u32 replicates, cells;
  u32 stride, bundles, held_points, pool_tile;
  Source source;
  bool uses_blas;

  TWINSGD_HD size_t base_at(size_t r, u32 bundle = 0) const { return (r * bundles + bundle) * stride; }
  TWINSGD_HD size_t twin_at(size_t r, u32 t = 0) const { return r * view.sampler.twins + t; }
  TWINSGD_HD size_t twin_samples_at(size_t r) const { return r * (2 * view.sampler.twins + 1) * stride; }
  /// What Twin::original and Twin::replacement index.
  TWINSGD_HD const Real* twin_points(size_t r) const {
    return this->pool != nullptr ? this->pool : this->twin_samples + twin_samples_at(r);
  }
  TWINSGD_HD u32 quads() const { return ceil_div<u32>(view.d, 4); }
  /// Of replicate r in an array that is [tile][`height` numbers][place in the tile].
  TWINSGD_HD size_t in_tile(u32 r, size_t number, size_t height) const {
    const u32 column = r + this->pool_tiling.lead;
    return (column / this->pool_tiling.width * height + number) * this->pool_tiling.width +
           column % this->pool_tiling.width;
  }
  /// The tasks over the pool take replicates in fours, which are aligned in their tile. So the first four may
  /// begin before replicate 0, and wrap around.
  TWINSGD_HD u32 fours() const { return ceil_div(this->pool_tiling.lead % 4 + replicates, 4U); }
  TWINSGD_HD u32 first_of_four(size_t thread) const {
    return 4 * u32(thread % fours()) - this->pool_tiling.lead % 4;
  }
  /// For a product of `rows` vectors of each replicate with a d x d matrix.
  Tiling square_tiling(size_t rows) const {
    return uses_blas ? Tiling::for_blas(first, replicates, rows, size_t(view.d) * view.d)
                     : Tiling::of(0, replicates, 1);
  }
  TWINSGD_HD u32 pool_tiles() const { return ceil_div(view.sampler.rows.size, pool_tile); }
  TWINSGD_HD RowCounts row_counts(size_t r) const {
    return {this->counts == nullptr ? nullptr : this->counts + r * view.sampler.rows.size, first + r};
  }
  /// Instructions to find whether a sample holds a row.
  TWINSGD_HD int lookup_cost() const { return view.sampler.split && this->counts == nullptr ? 500 : 0; }
  /// For a split: bit 4i + j is set if replicate `r + j` trains on `row + i`. Up to 8 rows.
  TWINSGD_HD u32 rows_in_samples(u32 r, u32 row, u32 row_count) const {
    u32 bits = 0;
    TWINSGD_NO_UNROLL
    for (u32 bit = 0; bit < 4 * row_count; ++bit)
      bits |= view.sampler.times_held(row_counts(min_of(r + bit % 4, replicates - 1)), row + bit / 4) << bit;
    return bits;
  }
  /// Which group a stepper takes in this place of its launch.
  TWINSGD_HD u32 group_at(u32 place) const {
    return this->order == nullptr ? place : u32(this->order[place]);
  }
  /// Whether the held points are drawn before this segment.
  TWINSGD_HD bool refills(const Segment& segment) const {
    if (held_points == 0 || segment.length() == 0) return false;
    return source == Source::kSample ? segment.begin == 0 : segment.begin % kWindow == 0;
  }
};

}  // namespace twinsgd::gpu
