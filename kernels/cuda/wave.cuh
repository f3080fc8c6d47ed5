// A wave is a set of jobs that go from their start to their moments together, sharing each launch.
#pragma once

#include "kernels/cuda/placement.cuh"
#include "kernels/cuda/task.cuh"

namespace twinsgd::gpu {

/// What one stream keeps from wave to wave.
struct Workspace {
  explicit Workspace(GpuSize size) : queue(size) {}

  void release() {
    arenas.constants.release();
    arenas.state.release();
    results = {};
    arrays.clear();
  }

  Queue queue;
  Arenas arenas;
  PinnedMemory results;
  std::multimap<size_t, DeviceMemory> arrays;  ///< The definition's, by size.
};

/// Thrown by a wave that needs more memory than it may use.
struct OverBudget {};

/// For jobs of one model whose state is in `Real`.
template <class Real>
void run_wave(std::span<Job*> jobs, size_t budget, SpaceCache& spaces, Workspace& workspace);

/// Runs one job by its definition, on the operations of operations.cu.
void run_definition(Job& job, size_t budget, Workspace& workspace);

/// Moves jobs that share `stepper` through their segments.
template <class Sum>
void step(const Round<typename Sum::Real>& round, const StepperChoice& stepper);

// The parts of step() that are the same for every summation.

void step_whole_twins(const Round<float>& round, const StepperChoice& stepper);
/// Moves the quadratic's twins, once its bases have stepped.
template <class Real>
void scan_for_hits(const Round<Real>& round, const StepperChoice& stepper);

}  // namespace twinsgd::gpu
