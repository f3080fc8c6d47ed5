// Tasks that reduce the replicates' values to moments. One thread does each sum, in order, so the bits are
// the same in any wave.
#pragma once

#include "kernels/cuda/task.cuh"

namespace twinsgd::gpu {

struct SummarizeChunks : Task {
  static constexpr bool kInDouble = true;

  TWINSGD_HD size_t threads(const auto& job, const Segment&) const {
    return job.output_rows == 0 ? 0 : ceil_div<size_t>(job.replicates, job.chunk) * job.cells;
  }
  double cost(const auto& job, const Segment&) const { return 20.0 * job.chunk; }

  __device__ void operator()(const auto& job, const Segment&, size_t thread) const {
    job.chunk_moments[thread] =
        job.summarize({job.values, job.corrections, job.replicates, job.cells}, thread);
  }
};

struct MergeChunks : Task {
  static constexpr bool kInDouble = true;

  TWINSGD_HD size_t threads(const auto& job, const Segment&) const {
    return size_t(job.output_rows) * job.cells;
  }
  double cost(const auto& job, const Segment&) const {
    return 40.0 * ceil_div<u32>(job.replicates, job.chunk) / job.output_rows;
  }

  __device__ void operator()(const auto& job, const Segment&, size_t thread) const {
    const MergedChunks chunks = job.merged[thread / job.cells];
    job.output[thread] = merge_tree(job.chunk_moments + chunks.first * job.cells + thread % job.cells,
                                    chunks.count, job.cells);
  }
};

}  // namespace twinsgd::gpu
