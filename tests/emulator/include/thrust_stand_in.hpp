// Stands in for the parts of Thrust that the CUDA sources use, with the standard library's algorithms as
// kernels of one thread. scripts/gpu-sim runs Thrust's own.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <memory>

namespace thrust {

template <class T>
struct counting_iterator {
  T value;

  explicit counting_iterator(T first) : value(first) {}
  counting_iterator operator+(T count) const { return counting_iterator(value + count); }
};

namespace cuda {

struct par_nosync {
  template <class Allocator>
  explicit par_nosync(Allocator&) {}
  cudaStream_t on(cudaStream_t stream) const { return stream; }
};

}  // namespace cuda

template <class T, class Less>
void sort(cudaStream_t stream, T* first, T* last, Less less) {
  emulator::enqueue(
      "thrust::sort", dim3(1), 1, 0, stream,
      [=] { emulator::require_device_memory(first, (last - first) * sizeof(T)); },
      [=] { std::sort(first, last, less); });
}

template <class T, class Predicate>
T* copy_if(cudaStream_t stream, counting_iterator<T> first, counting_iterator<T> last, T* out,
           Predicate keeps) {
  // Work that is only counted never runs, and then selects nothing.
  const auto end = std::make_shared<T*>(out);
  emulator::enqueue(
      "thrust::copy_if", dim3(1), 1, 0, stream, [=] { emulator::require_device_memory(out, sizeof(T)); },
      [=] {
        for (T value = first.value; value < last.value; ++value) {
          if (keeps(value)) *(*end)++ = value;
        }
      });
  cudaStreamSynchronize(stream);
  return *end;
}

}  // namespace thrust
