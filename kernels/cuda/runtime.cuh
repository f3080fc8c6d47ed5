// Checked calls into the CUDA runtime, and owners of its memory.
#pragma once

#include <cuda_runtime.h>

#include <string>
#include <utility>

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
  cudaGetLastError();  // Otherwise the next launch would report it again, even on another card.
  if (status != cudaErrorMemoryAllocation) throw RuntimeError(message);
  throw OutOfMemory(message);
}

struct Grid {
  dim3 blocks;
  int threads = kThreads;
  size_t shared_bytes = 0;
};

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), const Grid& grid, cudaStream_t stream, Arguments... arguments) {
#ifdef __CUDACC__
  kernel<<<grid.blocks, grid.threads, grid.shared_bytes, stream>>>(arguments...);
#else
  emulator::launch(kernel, grid.blocks, grid.threads, grid.shared_bytes, stream, arguments...);
#endif
  check(cudaGetLastError(), "launch a kernel");
}

template <class T>
__device__ T* shared_memory() {
#ifdef __CUDACC__
  extern __shared__ __align__(16) unsigned char bytes[];
  return reinterpret_cast<T*>(bytes);
#else
  return static_cast<T*>(emulator::shared_memory());
#endif
}

/// Four numbers that move to or from memory in one instruction.
template <class T>
struct alignas(16) Quad {
  T at[4];

  static TWINSGD_HD Quad load(const T* from) { return *reinterpret_cast<const Quad*>(from); }
  TWINSGD_HD void store(T* to) const { *reinterpret_cast<Quad*>(to) = *this; }
};

/// kPinned is host memory that a copy can use while the host does something else.
enum class Place { kDevice, kPinned };

/// Pinning is slow and stalls the card, so pinned memory grows in steps of this many bytes.
inline constexpr size_t kPinnedUnit = 1 << 20;

template <Place Where>
class Memory {
 public:
  Memory() = default;
  explicit Memory(size_t bytes) : bytes_(bytes) {
    if (bytes == 0) return;
    check(Where == Place::kDevice ? cudaMalloc(&address_, bytes) : cudaMallocHost(&address_, bytes),
          "allocate memory");
  }
  Memory(Memory&& other) noexcept { *this = std::move(other); }
  Memory& operator=(Memory&& other) noexcept {
    std::swap(address_, other.address_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Memory() {
    if (address_ != nullptr) Where == Place::kDevice ? cudaFree(address_) : cudaFreeHost(address_);
  }

  /// The contents are lost if it grows.
  void reserve(size_t bytes) {
    if (bytes <= bytes_) return;
    *this = Memory();
    *this = Memory(Where == Place::kPinned ? round_up(bytes, kPinnedUnit) : bytes);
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

using DeviceMemory = Memory<Place::kDevice>;
using PinnedMemory = Memory<Place::kPinned>;

}  // namespace twinsgd::gpu
