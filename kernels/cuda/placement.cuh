// Gives a job its arrays on the device.
#pragma once

#include "kernels/cuda/job.cuh"
#include "kernels/cuda/workspace.cuh"

namespace twinsgd::gpu {

inline size_t moment_count(const Job& job) {
  return ceil_div<u64>(job.count, job.problem->chunk) * job.problem->cells();
}

template <class Model, class Update>
DeviceJob<typename Update::Real> place_job(const Job& source, const Layout& layout, const SpaceArrays& arrays,
                                           Workspace& workspace) {
  using Real = typename Update::Real;
  const Problem& problem = *source.problem;
  const Space& space = *problem.space;
  const size_t stride = layout.stride;
  Arena& constants = workspace.constants;
  Arena& state = workspace.state;

  DeviceJob<Real> job{};
  job.view = make_view(problem, [&](const auto& values) { return constants.put(values); });
  job.first = source.first;
  job.live = u32(source.count);
  job.lead = u32(source.first % layout.panel);
  job.stride = layout.stride;
  job.bundles = layout.bundles;
  job.base_copies = layout.base_copies();
  job.held_points = layout.held_points;
  job.cells = u32(problem.cells());
  job.anchor_stride = problem.pool_rows();
  job.source = layout.source;
  job.curvature = constants.put(padded<Real>(space.curvature, space.d, 1, stride));
  job.spread = constants.put(padded<Real>(space.spread, space.d, 1, stride));
  job.pool = arrays.pool.as<Real>();
  job.anchors = arrays.anchors.as<Real>();
  job.inverse_hessian = arrays.inverse_hessian.as<double>();

  const size_t rows = round_up<u64>(job.lead + job.live, layout.panel);
  const auto vectors = [&](bool wanted, size_t count) {
    return state.take<Real>(wanted ? rows * count * stride : 0);
  };
  job.w = vectors(true, job.base_copies);
  job.w_carry = vectors(Update::kCarry, job.base_copies);
  job.deltas = vectors(true, problem.twins);
  job.delta_carry = vectors(Update::kCarry, problem.twins);
  for (int i = 0; i < kNorms; ++i) job.mapped[i] = vectors(problem.asks_dense_norm(i), problem.twins);
  job.twins = state.take<Twin>(rows * problem.twins);
  job.scratch_size = space.d;
  if constexpr (Model::kPool) {
    job.offsets = vectors(problem.asks_risk(), 1);
    job.sums = state.take<PoolSums<double>>(problem.asks_risk() ? rows : 0);
    job.counts = state.take<u32>(problem.asks_of_sample() ? rows * problem.pool_rows() : 0);
    if (problem.asks(kEmpiricalExcessRisk)) {
      job.fit_gains = state.take<double>(rows);
      job.scratch_size = kFitVectors * space.d + problem.pool_rows();
    }
  } else {
    job.special = vectors(true, 2 * problem.twins + 1);
    job.white_special = vectors(!space.colour.empty(), 2 * problem.twins + 1);
    job.points = vectors(true, layout.held_points);
    job.white_points = vectors(true, layout.held_points);
    job.variate_sums = state.take<double>(problem.asks_of_sample() ? rows * stride : 0);
  }
  job.scratch = state.take<double>(rows * job.scratch_size);
  job.values = state.take<double>(rows * job.cells);
  return job;
}

}  // namespace twinsgd::gpu
