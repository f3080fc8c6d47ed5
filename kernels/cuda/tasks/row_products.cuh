// The task that multiplies each job's vectors by one of its space's matrices.
#pragma once

#include "kernels/cuda/product.cuh"
#include "kernels/cuda/task.cuh"

namespace twinsgd::gpu {

struct RowProducts : Task {
  /// These are coloured. A number below kNorms maps the deltas by that norm's factor.
  static constexpr int kSpecialPoints = kNorms, kHeldPoints = kNorms + 1;

  int which;

  template <class Real>
  TWINSGD_HD RowProduct<Real> of(const DeviceJob<Real>& job, const Leg& leg) const {
    const auto product = [&](bool due, const Real* in, const Real* matrix, Real* out, size_t each) {
      const size_t rows = due && matrix != nullptr ? job.replicates * each : 0;
      return RowProduct<Real>{in, matrix, out, rows, job.stride, job.quads()};
    };
    const size_t twins = job.view.sampler.twins;
    if (which == kSpecialPoints)
      return product(true, job.white_special, job.colour, job.special, 2 * twins + 1);
    if (which == kHeldPoints)
      return product(job.refills(leg), job.white_points, job.colour, job.points, job.held_points);
    return product(leg.checkpoint >= 0, job.deltas, job.factors[which], job.mapped[which], twins);
  }

  template <class Real>
  TWINSGD_HD size_t threads(const DeviceJob<Real>& job, const Leg& leg) const {
    return of(job, leg).threads();
  }
  double cost(const auto& job, const Leg& leg) const { return of(job, leg).cost(); }

  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Leg& leg, size_t thread) const {
    of(job, leg)(thread);
  }
};

}  // namespace twinsgd::gpu
