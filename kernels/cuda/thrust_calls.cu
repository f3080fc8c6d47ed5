#ifdef __CUDACC__
// Thrust would otherwise look for a profiler's library on its first call.
#define NVTX_DISABLE
#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/sort.h>
#else
#include <thrust_stand_in.hpp>
#endif

#include "kernels/cuda/thrust_calls.cuh"

namespace twinsgd::gpu {
namespace {

/// Roughly, the instructions that either call spends on an item.
constexpr double kWorkPerItem = 500;

struct ScratchAllocator {
  using value_type = char;

  ThrustScratch left;

  char* allocate(std::ptrdiff_t bytes) {
    const size_t taken = round_up<size_t>(bytes, 256);
    if (taken > left.bytes)
      throw RuntimeError("Thrust asked for more scratch memory than was set aside for it");
    left.bytes -= taken;
    return std::exchange(left.memory, left.memory + taken);
  }
  void deallocate(char*, size_t) {}
};

/// With a comparison of its own Thrust takes a merge sort, which needs few launches for a wave's keys.
struct Ascending {
  __device__ bool operator()(u64 a, u64 b) const { return a < b; }
};

struct IsUnsettled {
  const FitProgress* fits;

  __device__ bool operator()(u32 place) const { return fits[place].phase != FitProgress::kDone; }
};

}  // namespace

void sort_keys(Queue& queue, u64* keys, size_t count, ThrustScratch scratch) {
  ScratchAllocator allocator{scratch};
  queue.submit(kWorkPerItem * double(count), [&](cudaStream_t stream) {
    thrust::sort(thrust::cuda::par_nosync(allocator).on(stream), keys, keys + count, Ascending());
  });
}

u32 select_unsettled(Queue& queue, const FitProgress* fits, u32 count, u32* places, ThrustScratch scratch) {
  // Thrust spins while it waits for its count, so it is left only its own kernel to wait for.
  queue.wait();
  ScratchAllocator allocator{scratch};
  const u32* end = places;
  queue.submit(kWorkPerItem * count, [&](cudaStream_t stream) {
    const thrust::counting_iterator<u32> first(0);
    end = thrust::copy_if(thrust::cuda::par_nosync(allocator).on(stream), first, first + count, places,
                          IsUnsettled{fits});
  });
  return u32(end - places);
}

}  // namespace twinsgd::gpu
