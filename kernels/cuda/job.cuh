// What kernels are told about a job. A launch serves many jobs: blockIdx.y says which.
#pragma once

#include "kernels/core/measure.hpp"
#include "kernels/cuda/layout.hpp"
#include "kernels/cuda/runtime.cuh"

namespace twinsgd::gpu {

/// Arrays have a row for each replicate of whole panels, so a live replicate r is at row lead + r.
template <class Real>
struct DeviceJob {
  ProblemView view;
  u64 first;  ///< The first live replicate.
  u32 live, lead;
  u32 stride, bundles, base_copies, held_points, cells, anchor_stride;
  Source source;

  const Real *curvature, *spread, *pool, *anchors;
  const double* inverse_hessian;

  Real *w, *w_carry;              ///< [row][copy][coordinate]
  Real *deltas, *delta_carry;     ///< [row][twin][coordinate]
  Real* mapped[kNorms];           ///< Like deltas.
  Twin* twins;                    ///< [row][twin]
  Real *special, *white_special;  ///< [row][2 twins + 1][coordinate]; white_ is before dense colouring.
  Real *points, *white_points;    ///< [row][held point][coordinate]
  Real* offsets;                  ///< [row][coordinate]: w less the optimum.
  double* variate_sums;           ///< [row][coordinate]
  u32* counts;                    ///< [row][pool row]
  PoolSums<double>* sums;
  double* fit_gains;
  double* scratch;
  size_t scratch_size;
  double* values;  ///< [row][cell]

  TWINSGD_HD size_t row(size_t r) const { return lead + r; }
  TWINSGD_HD size_t base_at(size_t r, u32 copy = 0) const { return (row(r) * base_copies + copy) * stride; }
  TWINSGD_HD size_t twin_at(size_t r, u32 t = 0) const { return row(r) * view.sampler.twins + t; }
  TWINSGD_HD size_t special_at(size_t r) const { return row(r) * (2 * view.sampler.twins + 1) * stride; }
  /// What Twin::original and Twin::replacement index.
  TWINSGD_HD const Real* twin_points(size_t r) const {
    return pool != nullptr ? pool : special + special_at(r);
  }
};

/// A job's part in one round of launches.
struct Leg {
  u64 begin = 0, end = 0;  ///< Updates, or slots while the sample is summed.
  int checkpoint = -1;     ///< The one reached at `end`, if any.
  bool refill = false;     ///< Whether the held points are drawn first.
};

/// Four numbers that move to or from memory in one instruction.
template <class Real>
struct alignas(16) Quad {
  Real at[4];

  static TWINSGD_HD Quad load(const Real* from) { return *reinterpret_cast<const Quad*>(from); }
  TWINSGD_HD void store(Real* to) const { *reinterpret_cast<Quad*>(to) = *this; }
};

template <class Real, class Task>
__global__ void __launch_bounds__(kThreads, 1)
    task_kernel(const DeviceJob<Real>* jobs, const Leg* legs, Task task) {
  const size_t item = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (item < task.size(jobs[blockIdx.y], legs[blockIdx.y])) task(jobs[blockIdx.y], legs[blockIdx.y], item);
}

}  // namespace twinsgd::gpu
