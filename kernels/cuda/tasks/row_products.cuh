// Multiplies each job's vectors by one of its space's matrices.
#pragma once

#include "kernels/cuda/product.cuh"
#include "kernels/cuda/task.cuh"

namespace twinsgd::gpu {

struct RowProducts : Task {
  /// These are coloured. A number below kNorms maps the deltas by that norm's factor.
  static constexpr int kTwinSamples = kNorms, kHeldPoints = kNorms + 1;

  int which;

  template <class Real>
  TWINSGD_HD RowProduct<Real> of(const DeviceJob<Real>& job, const Segment& segment) const {
    const auto product = [&](bool due, const Real* in, const Real* matrix, Real* out, size_t each) {
      const size_t rows = due && matrix != nullptr ? job.replicates * each : 0;
      return RowProduct<Real>{in, matrix, out, rows, job.stride, job.quads()};
    };
    const size_t twins = job.view.sampler.twins;
    if (which == kTwinSamples)
      return product(true, job.white_twin_samples, job.noise_cholesky, job.twin_samples, 2 * twins + 1);
    if (which == kHeldPoints)
      return product(job.refills(segment), job.white_points, job.noise_cholesky, job.points, job.held_points);
    return product(segment.checkpoint >= 0, job.deltas, job.factors[which], job.mapped[which], twins);
  }

  TWINSGD_HD size_t threads(const auto& job, const Segment& segment) const {
    return job.uses_blas ? 0 : of(job, segment).threads();
  }
  double cost(const auto& job, const Segment& segment) const { return of(job, segment).cost(); }

  __device__ void operator()(const auto& job, const Segment& segment, size_t thread) const {
    of(job, segment)(thread);
  }
};

/// By that task, or by cuBLAS.
template <class Real>
void multiply_rows(const Round<Real>& round, int which) {
  const RowProducts task{{}, which};
  round.run(task);
  for (size_t i = 0; i < round.jobs.size(); ++i) {
    const DeviceJob<Real>& job = round.jobs[i];
    const RowProduct<Real> whole = task.of(job, round.segments[i]);
    if (!job.uses_blas || whole.rows == 0) continue;
    const size_t each = whole.rows / job.replicates;
    const Tiling tiling = job.square_tiling(each);
    for (u32 tile = 0; tile < tiling.tiles; ++tile) {
      const auto start =
          (std::ptrdiff_t(tile) * tiling.width - tiling.lead) * std::ptrdiff_t(each * job.stride);
      round.queue.multiply(MatrixProduct<Real>{whole.in + start, whole.matrix, whole.out + start,
                                               u32(tiling.width * each), 4 * whole.quads, 4 * whole.quads,
                                               job.stride, job.stride, job.stride});
    }
  }
}

}  // namespace twinsgd::gpu
