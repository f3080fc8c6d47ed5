// Checked calls into the CUDA runtime: launches, shared memory and device allocations.
#pragma once

#include <cuda_runtime.h>

#include <string>
#include <utility>
#include <vector>

#include "kernels/core/lane.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd::gpu {

using std::size_t;

inline constexpr int kWarp = 32;
inline constexpr unsigned kWholeWarp = 0xFFFFFFFF;
inline constexpr int kThreads = 128;

/// The one failure that a smaller wave can cure.
struct OutOfMemory : RuntimeError {
  using RuntimeError::RuntimeError;
};

inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  const std::string message = std::string("CUDA failed to ") + action + ": " + cudaGetErrorString(status);
  if (status != cudaErrorMemoryAllocation) throw RuntimeError(message);
  cudaGetLastError();  // Otherwise the next launch would report it again.
  throw OutOfMemory(message);
}

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 grid, int threads, size_t shared_bytes,
            Arguments... arguments) {
#ifdef __CUDACC__
  kernel<<<grid, threads, shared_bytes>>>(arguments...);
#else
  emulator::launch(kernel, grid, threads, shared_bytes, arguments...);
#endif
  check(cudaGetLastError(), "launch a kernel");
}

__device__ inline unsigned char* shared_memory() {
#ifdef __CUDACC__
  extern __shared__ __align__(16) unsigned char bytes[];
  return bytes;
#else
  return emulator::shared_memory();
#endif
}

inline void upload(void* to, const void* from, size_t bytes) {
  if (bytes > 0) check(cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice), "copy to the device");
}

class Allocation {
 public:
  Allocation() = default;
  explicit Allocation(size_t bytes) : bytes_(bytes) {
    if (bytes > 0) check(cudaMalloc(&address_, bytes), "allocate memory");
  }
  template <class T>
  explicit Allocation(const std::vector<T>& values) : Allocation(values.size() * sizeof(T)) {
    upload(address_, values.data(), bytes_);
  }
  Allocation(Allocation&& other) noexcept { *this = std::move(other); }
  Allocation& operator=(Allocation&& other) noexcept {
    std::swap(address_, other.address_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Allocation() {
    if (address_ != nullptr) cudaFree(address_);
  }

  size_t bytes() const { return bytes_; }
  template <class T>
  T* as() const {
    return static_cast<T*>(address_);
  }

 private:
  void* address_ = nullptr;
  size_t bytes_ = 0;
};

}  // namespace twinsgd::gpu
