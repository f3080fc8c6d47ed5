// Launches one task for all the jobs of a wave at once: blockIdx.y says which job.
//
// A task derives from Task, and has
//   threads(job, segment)             how many threads it needs for that job, which may be 0
//   cost(job, segment)                roughly, the instructions of each
//   operator()(job, segment, thread)  the work of one
#pragma once

#include <span>

#include "kernels/cuda/job.cuh"
#include "kernels/cuda/queue.cuh"

namespace twinsgd::gpu {

struct Task {
  static constexpr int kMostThreads = kThreads;
  static constexpr int kLeastBlocks = 1;  ///< That a multiprocessor must hold, which limits the registers.
  /// Whether `cost` counts f64 instructions even when the state is f32.
  static constexpr bool kInDouble = false;

  int block_threads() const { return kThreads; }
  size_t shared_bytes() const { return 0; }
};

template <class Real, class SomeTask>
__global__ void __launch_bounds__(SomeTask::kMostThreads, SomeTask::kLeastBlocks)
    task_kernel(const DeviceJob<Real>* __restrict__ jobs, u64 round, u32 first_block, SomeTask task) {
  const DeviceJob<Real>& job = jobs[blockIdx.y];
  const Segment segment = job.segments.in_round(round);
  const size_t thread = size_t(first_block + blockIdx.x) * blockDim.x + threadIdx.x;
  if (thread < task.threads(job, segment)) task(job, segment, thread);
}

/// Some neighbouring jobs of a wave, in one round.
template <class Real>
struct Round {
  Queue& queue;
  u64 number;
  std::span<const DeviceJob<Real>> jobs;  ///< The host's copy.
  const DeviceJob<Real>* device_jobs;
  const Segment* segments;

  Round part(size_t first, size_t count) const {
    return {queue, number, jobs.subspan(first, count), device_jobs + first, segments + first};
  }

  /// One launch, unless that would pass the queue's limit.
  template <class SomeTask>
  void run(const SomeTask& task) const {
    Launch part;
    for (size_t i = 0; i < jobs.size(); ++i) {
      const size_t threads = task.threads(jobs[i], segments[i]);
      if (threads == 0) continue;
      const double work = double(threads) * task.cost(jobs[i], segments[i]) *
                          queue.cost_of<std::conditional_t<SomeTask::kInDouble, double, Real>>();
      if (part.work + work > queue.work_limit() || i - part.first >= kMostJobs)
        launch(task, std::exchange(part, {}));
      part = {part.blocks == 0 ? i : part.first, i + 1,
              std::max(part.blocks, ceil_div<size_t>(threads, task.block_threads())), part.work + work};
    }
    launch(task, part);
  }

 private:
  static constexpr size_t kMostJobs = 65535;  ///< CUDA's limit on gridDim.y.

  struct Launch {
    size_t first = 0, end = 0, blocks = 0;
    double work = 0;
  };

  template <class SomeTask>
  void launch(const SomeTask& task, const Launch& part) const {
    queue.in_slices(part.blocks, part.work, [&](size_t first_block, size_t blocks) {
      queue.launch(task_kernel<Real, SomeTask>,
                   {dim3(blocks, part.end - part.first), task.block_threads(), task.shared_bytes()},
                   part.work * double(blocks) / double(part.blocks), device_jobs + part.first, number,
                   u32(first_block), task);
    });
  }
};

}  // namespace twinsgd::gpu
