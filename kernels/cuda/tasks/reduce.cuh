// Tasks that reduce the replicates' values to moments. One thread does each sum, in order, so the bits are
// the same in any wave.
#pragma once

#include "kernels/cuda/task.cuh"

namespace twinsgd::gpu {

struct SummarizeChunks : Task {
  static constexpr bool kInDouble = true;

  template <class Real>
  TWINSGD_HD size_t threads(const DeviceJob<Real>& job, const Segment&) const {
    return size_t(ceil_div(job.replicates, job.chunk)) * job.cells;
  }
  double cost(const auto& job, const Segment&) const { return 20.0 * job.chunk; }

  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Segment&, size_t thread) const {
    const size_t first = thread / job.cells * job.chunk;
    const int count = int(min_of<size_t>(job.chunk, job.replicates - first) / job.group);
    const size_t at = first * job.cells + thread % job.cells;
    job.chunk_moments[thread] =
        summarize_corrected(job.values + at, job.corrections == nullptr ? nullptr : job.corrections + at,
                            job.view.sums_squares_in(int(thread % job.cells)), count, job.cells,
                            int(job.group), job.divergence_limit);
  }
};

struct MergeChunks : Task {
  static constexpr bool kInDouble = true;

  template <class Real>
  TWINSGD_HD size_t threads(const DeviceJob<Real>& job, const Segment&) const {
    return size_t(job.output_rows) * job.cells;
  }
  double cost(const auto& job, const Segment&) const {
    return 40.0 * ceil_div(job.replicates, job.chunk) / job.output_rows;
  }

  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Segment&, size_t thread) const {
    const MergedChunks chunks = job.merged[thread / job.cells];
    job.output[thread] = merge_tree(job.chunk_moments + chunks.first * job.cells + thread % job.cells,
                                    chunks.count, job.cells);
  }
};

}  // namespace twinsgd::gpu
