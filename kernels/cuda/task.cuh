// Launches one task for all the jobs of a wave at once: blockIdx.y says which job.
//
// A task derives from Task, and has
//   threads(job, leg)             how many threads it needs for that job, which may be 0
//   cost(job, leg)                roughly, the instructions of each
//   operator()(job, leg, thread)  the work of one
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
  const Leg leg = job.legs.in_round(round);
  const size_t thread = size_t(first_block + blockIdx.x) * blockDim.x + threadIdx.x;
  if (thread < task.threads(job, leg)) task(job, leg, thread);
}

/// Some neighbouring jobs of a wave, in one round.
template <class Real>
struct Round {
  Queue& queue;
  u64 number;
  std::span<const DeviceJob<Real>> jobs;  ///< The host's copy.
  const DeviceJob<Real>* device_jobs;
  const Leg* legs;

  Round part(size_t first, size_t count) const {
    return {queue, number, jobs.subspan(first, count), device_jobs + first, legs + first};
  }

  /// One launch, unless that would pass the queue's limit.
  template <class SomeTask>
  void run(const SomeTask& task) const {
    Batch batch;
    for (size_t i = 0; i < jobs.size(); ++i) {
      const size_t threads = task.threads(jobs[i], legs[i]);
      if (threads == 0) continue;
      const double work = double(threads) * task.cost(jobs[i], legs[i]) *
                          queue.cost_of<std::conditional_t<SomeTask::kInDouble, double, Real>>();
      if (batch.work + work > queue.work_limit() || i - batch.first >= kMostJobs)
        launch(task, std::exchange(batch, {}));
      batch = {batch.blocks == 0 ? i : batch.first, i + 1,
               std::max(batch.blocks, ceil_div<size_t>(threads, task.block_threads())), batch.work + work};
    }
    launch(task, batch);
  }

 private:
  static constexpr size_t kMostJobs = 65535;  ///< CUDA's limit on gridDim.y.

  struct Batch {
    size_t first = 0, end = 0, blocks = 0;
    double work = 0;
  };

  template <class SomeTask>
  void launch(const SomeTask& task, const Batch& batch) const {
    queue.in_slices(batch.blocks, batch.work, [&](size_t first_block, size_t blocks) {
      queue.launch(task_kernel<Real, SomeTask>,
                   {dim3(blocks, batch.end - batch.first), task.block_threads(), task.shared_bytes()},
                   batch.work * double(blocks) / double(batch.blocks), device_jobs + batch.first, number,
                   u32(first_block), task);
    });
  }
};

}  // namespace twinsgd::gpu
