// What one GPU keeps from wave to wave: its arenas, and the large arrays of the spaces in use.
#pragma once

#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/transform.h>

#include <map>

#include "kernels/cuda/arena.cuh"
#include "kernels/cuda/blas.cuh"
#include "kernels/cuda/layout.hpp"
#include "kernels/device.hpp"

namespace twinsgd::gpu {

template <class Real>
struct PadRows {
  const double* rows;
  size_t d, stride;

  __host__ __device__ Real operator()(size_t i) const {
    return i % stride < d ? Real(rows[i / stride * d + i % stride]) : Real(0);
  }
};

/// Matrices are padded to stride x stride.
struct SpaceArrays {
  std::shared_ptr<const Space> space;
  Allocation colour, factor[kNorms], pool, anchors, inverse_hessian;
};

struct Workspace {
  Blas blas;
  Arena constants, state;
  std::map<std::pair<const Space*, size_t>, SpaceArrays> spaces;

  void keep_only(std::span<const Job> jobs) {
    std::erase_if(spaces, [&](const auto& entry) {
      return std::none_of(jobs.begin(), jobs.end(),
                          [&](const Job& job) { return job.problem->space == entry.second.space; });
    });
  }

  void release() {
    constants.release();
    state.release();
    spaces.clear();
  }

  template <class Real>
  const SpaceArrays& arrays_of(const Problem& problem, size_t stride) {
    const Space& space = *problem.space;
    SpaceArrays& arrays = spaces[{&space, sizeof(Real)}];
    if (!arrays.space) {
      arrays.colour = Allocation(padded<Real>(space.colour, space.d, stride, stride));
      if (space.rows) {
        arrays.pool = transform_pool<Real>(space, stride);
        arrays.anchors = Allocation(anchor_table<Real>(space, space.rows->rows));
      }
      arrays.space = problem.space;
    }
    if (space.rows && problem.asks(kEmpiricalExcessRisk) && arrays.inverse_hessian.bytes() == 0)
      arrays.inverse_hessian = Allocation(space.inverse_hessian());
    for (int i = 0; i < kNorms; ++i) {
      if (!problem.asks_dense_norm(i) || arrays.factor[i].bytes() > 0) continue;
      arrays.factor[i] = Allocation(padded<Real>(space.norms[i].factor, space.d, stride, stride));
    }
    return arrays;
  }

 private:
  /// The change of basis is made in f64 whatever the working precision, a tile of rows at a time.
  template <class Real>
  Allocation transform_pool(const Space& space, size_t stride) {
    const size_t d = space.d;
    const size_t rows = space.rows->rows;
    const size_t tile = std::min(rows, (size_t(1) << 21) / d);
    const Allocation transform(space.transform);
    const Allocation given(tile * d * sizeof(double));
    const Allocation turned(given.bytes());
    Allocation pool(rows * stride * sizeof(Real));
    for (size_t first = 0; first < rows; first += tile) {
      const size_t count = std::min(tile, rows - first);
      upload(given.as<double>(), &space.rows->values[first * d], count * d * sizeof(double));
      blas.multiply(given.as<double>(), transform.as<double>(), false, turned.as<double>(), count, d, d);
      const thrust::counting_iterator<size_t> zero(0);
      thrust::transform(thrust::device, zero, zero + count * stride, pool.as<Real>() + first * stride,
                        PadRows<Real>{turned.as<double>(), d, stride});
    }
    return pool;
  }
};

/// Runs jobs that share their kernels. One definition for each precision, to compile in parallel.
template <class Update>
bool run_wave(std::span<Job*> jobs, Workspace& workspace, Control& control);

Ceilings measure_ceilings(int resident_threads, size_t table_bytes);

}  // namespace twinsgd::gpu
