// What kernels are told about a job.
#pragma once

#include "kernels/core/moments.hpp"
#include "kernels/core/sample_fit.hpp"
#include "kernels/cuda/layout.hpp"
#include "kernels/cuda/legs.hpp"
#include "kernels/cuda/runtime.cuh"

namespace twinsgd::gpu {

/// One row of a job's output.
struct MergedChunks {
  u64 first, count;
};

/// Arrays are null where the job has no use for them. `r` counts the job's replicates from 0.
template <class Real>
struct DeviceJob {
  ProblemView view;
  Legs legs;
  u64 first;  ///< The first replicate.
  u32 replicates, chunk, group, cells, output_rows;
  u32 stride, bundles, held_points, pool_tile;
  Source source;
  double divergence_limit;
  Real pool_share, point_share;  ///< One over the pool's rows, and over n.

  const Real *curvature, *spread, *pool;
  const Real* anchors;                   ///< [pool row][field of Anchor]
  const Real *colour, *factors[kNorms];  ///< stride x stride
  const double* inverse_hessian;

  Real *w, *w_carry;              ///< [r][bundle][coordinate]
  Real *deltas, *delta_carry;     ///< [r][twin][coordinate]
  Real* mapped[kNorms];           ///< Like deltas.
  Twin* twins;                    ///< [r][twin]
  Real *special, *white_special;  ///< [r][2 twins + 1][coordinate]; white_ is before dense colouring.
  Real *points, *white_points;    ///< [r][held point][coordinate]
  double* variate_sums;           ///< [r][coordinate]

  Real* hit_gains;    ///< [update of the leg][coordinate]: see steppers/hit_scan.cuh.
  u64* hit_masses;    ///< [update of the leg]
  double* retention;  ///< [coordinate]

  Real* offsets;           ///< [coordinate][r, padded]: w less the optimum.
  u32* counts;             ///< [r][pool row]
  PoolSums<double>* sums;  ///< [r][tile of the pool]
  FitProgress* fits;       ///< [r]

  double* scratch;
  size_t scratch_size;
  double* values;          ///< [r][cell]
  Moments* chunk_moments;  ///< [chunk][cell]
  const MergedChunks* merged;
  Moments* output;  ///< [output row][cell]

  TWINSGD_HD size_t base_at(size_t r, u32 bundle = 0) const { return (r * bundles + bundle) * stride; }
  TWINSGD_HD size_t twin_at(size_t r, u32 t = 0) const { return r * view.sampler.twins + t; }
  TWINSGD_HD size_t special_at(size_t r) const { return r * (2 * view.sampler.twins + 1) * stride; }
  /// What Twin::original and Twin::replacement index.
  TWINSGD_HD const Real* twin_points(size_t r) const {
    return pool != nullptr ? pool : special + special_at(r);
  }
  TWINSGD_HD u32 quads() const { return ceil_div<u32>(view.d, 4); }
  TWINSGD_HD u32 padded_replicates() const { return round_up(replicates, 4U); }
  TWINSGD_HD u32 pool_tiles() const { return ceil_div(view.sampler.rows.size, pool_tile); }
  /// Whether the held points are drawn before this leg.
  TWINSGD_HD bool refills(const Leg& leg) const {
    if (held_points == 0 || leg.length() == 0) return false;
    return source == Source::kSample ? leg.begin == 0 : leg.begin % kWindow == 0;
  }
};

}  // namespace twinsgd::gpu
