// The large arrays that the points of a sweep share, kept on the GPU from wave to wave.
#pragma once

#include <map>
#include <mutex>

#include "kernels/cuda/queue.cuh"

namespace twinsgd::gpu {

/// In the working precision, with rows padded to the stride. Each is empty until a problem needs it.
struct SpaceArrays {
  std::shared_ptr<const Space> space;
  DeviceMemory noise_cholesky, factors[kNorms], inverse_hessian;
  /// The rows, and then their anchors, targets and lengths. Each allocation makes the host wait.
  DeviceMemory pool;
};

/// The most that a problem's SpaceArrays take.
size_t space_bytes(const Problem& problem);

/// Safe to use from many threads.
class SpaceCache {
 public:
  /// The arrays are complete on return, so any stream may read them.
  std::shared_ptr<const SpaceArrays> get(const Problem& problem, Queue& queue);
  /// Frees what neither these jobs nor a running wave use.
  void keep_only(std::span<Job* const> jobs);

 private:
  std::mutex mutex_;
  PinnedMemory pinned_;
  std::map<std::pair<const Space*, bool>, std::shared_ptr<SpaceArrays>> spaces_;
};

}  // namespace twinsgd::gpu
