// What kernels are told about a job.
#pragma once

#include "kernels/core/general_step.hpp"
#include "kernels/core/moments.hpp"
#include "kernels/core/sample_fit.hpp"
#include "kernels/cuda/launch_shape.hpp"
#include "kernels/cuda/runtime.cuh"
#include "kernels/cuda/segments.hpp"

namespace twinsgd::gpu {

/// One row of a job's output.
struct MergedChunks {
  u64 first, count;
};

/// Arrays are null where the job has no use for them. `r` counts the job's replicates from 0.
template <class Real>
struct DeviceJob {
  ProblemView view;
  Segments segments;
  u64 first;  ///< The first replicate.
  u32 replicates, chunk, group, cells, output_rows;
  u32 stride, bundles, held_points, pool_tile;
  Source source;
  double divergence_limit;
  Real pool_share, point_share;  ///< One over the pool's rows, and over n.

  const Real *curvature, *spread, *pool, *targets;
  const Real* anchors;                                           ///< [pool row][number of its Anchor]
  const Real *colour, *factors[kNorms], *dense_maps[kRuleMaps];  ///< stride x stride
  const Real* diagonal_maps[kRuleMaps];
  const double* inverse_hessian;

  Real* base_parts[kParts];    ///< [r][bundle][coordinate]
  Real* twin_parts[kParts];    ///< [r][twin][coordinate]
  Real *w, *w_carry, *deltas;  ///< Those parts that are measured.
  Real* mapped[kNorms];        ///< Like deltas.
  Twin* twins;                 ///< [r][twin]
  Real *twin_samples,
      *white_twin_samples;      ///< [r][2 twins + 1][coordinate]; white_ is before dense colouring.
  Real *points, *white_points;  ///< [r][held point][coordinate]
  double* variate_sums;         ///< [r][coordinate]

  u64* order;  ///< Sorted keys that each end in a replicate: see tasks/twin_order.cuh.

  Real* hit_gains;    ///< [update of the segment][part][coordinate]: see steppers/hit_scan.cuh.
  u64* hit_masses;    ///< [draw of the segment]
  double* retention;  ///< [part at the end][part at the start][coordinate]

  Real* offsets;           ///< [coordinate][r, padded]: w less the optimum.
  Real* iterates;          ///< Like offsets, but w itself.
  u32* half_mistakes;      ///< [r][tile of the pool]
  bool weighs_sample;      ///< Whether the sums over the pool weigh each row by its share of the sample.
  u32* counts;             ///< [r][pool row]
  PoolSums<double>* sums;  ///< [r][tile of the pool]
  FitProgress* fits;       ///< [r]

  float* control_state;  ///< [r][ControlRow][mode]
  double* corrections;   ///< Like values.

  double* scratch;
  size_t scratch_size;
  double* values;          ///< [r][cell]
  Moments* chunk_moments;  ///< [chunk][cell]
  const MergedChunks* merged;
  Moments* output;  ///< [output row][cell]

  TWINSGD_HD size_t base_at(size_t r, u32 bundle = 0) const { return (r * bundles + bundle) * stride; }
  TWINSGD_HD size_t twin_at(size_t r, u32 t = 0) const { return r * view.sampler.twins + t; }
  TWINSGD_HD size_t twin_samples_at(size_t r) const { return r * (2 * view.sampler.twins + 1) * stride; }
  /// What Twin::original and Twin::replacement index.
  TWINSGD_HD const Real* twin_points(size_t r) const {
    return pool != nullptr ? pool : twin_samples + twin_samples_at(r);
  }
  TWINSGD_HD u32 quads() const { return ceil_div<u32>(view.d, 4); }
  TWINSGD_HD u32 padded_replicates() const { return round_up(replicates, 4U); }
  TWINSGD_HD u32 pool_tiles() const { return ceil_div(view.sampler.rows.size, pool_tile); }
  TWINSGD_HD RowCounts row_counts(size_t r) const {
    return {counts == nullptr ? nullptr : counts + r * view.sampler.rows.size, first + r};
  }
  /// Instructions to find whether a sample holds a row.
  TWINSGD_HD int lookup_cost() const { return view.sampler.split && counts == nullptr ? 500 : 0; }
  /// For a split: bit 4i + j is set if replicate `r + j` trains on `row + i`. Up to 8 rows.
  TWINSGD_HD u32 rows_in_samples(u32 r, u32 row, u32 row_count) const {
    u32 bits = 0;
    TWINSGD_NO_UNROLL
    for (u32 bit = 0; bit < 4 * row_count; ++bit)
      bits |= view.sampler.times_held(row_counts(min_of(r + bit % 4, replicates - 1)), row + bit / 4) << bit;
    return bits;
  }
  /// Where a draw's point is among those that are held.
  TWINSGD_HD u32 held_point(u32 slot, u64 draw) const {
    return source == Source::kWindow ? u32(draw) % kWindow : slot;
  }
  /// Which group a stepper takes in this place of its launch.
  TWINSGD_HD u32 group_at(u32 place) const { return order == nullptr ? place : u32(order[place]); }
  /// Whether the held points are drawn before this segment.
  TWINSGD_HD bool refills(const Segment& segment) const {
    if (held_points == 0 || segment.length() == 0) return false;
    return source == Source::kSample ? segment.begin == 0 : segment.begin % kWindow == 0;
  }
};

}  // namespace twinsgd::gpu
