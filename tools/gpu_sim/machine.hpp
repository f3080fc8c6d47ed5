// The CUDA runtime of a simulated GPU: devices, memory, streams and counts. Two simulators run their kernels
// on it: the PTX interpreter in ptx/, and the g++ emulator in tests/emulator. docs/gpu.md lists its settings.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <functional>
#include <string>

namespace gpu_sim {

/// One allocation of device memory.
struct Region {
  char* start;
  std::size_t bytes;
  int device;
  void* notes;  ///< The simulator's own.

  bool holds(const void* address, std::size_t size) const {
    const std::size_t offset = std::uintptr_t(address) - std::uintptr_t(start);
    return offset <= bytes && size <= bytes - offset;
  }
};

/// Unused bytes on either side of a Region.
inline constexpr std::size_t kRedZone = 4096;

struct Launch {
  std::string kernel;
  dim3 blocks;
  int threads;
  std::size_t shared_bytes;
  std::function<std::uint64_t()> run;  ///< Returns the instructions executed, if it knows.
};

[[noreturn]] void fail(const std::string& what);
long setting(const char* name, long otherwise);
/// Zeros, which take no memory until they are touched.
void* map_zeros(std::size_t bytes);

/// Work runs only when the host waits for it, which is the order that shows a missing wait.
cudaError_t enqueue(cudaStream_t stream, const Launch& launch);

/// For a running kernel: the allocation of its device that holds this range, or null.
const Region* region_of(const void* address, std::size_t bytes);
/// For the same: whether the range lies in one allocation, and no part of it is fenced off.
bool is_open_device_memory(const void* address, std::size_t bytes);

// For a library's stand-in, on the host.

int selected_device();
bool is_device_address(const void* address);
void count_wait();
/// For a running kernel or product: those of its instructions that are floating-point multiply-adds.
void count_multiply_adds(std::uint64_t amount);

// Each simulator defines the rest.

struct Card {
  const char* name;
  int multiprocessors;
  long megabytes;
};
extern const Card kCard;

void on_allocate(Region& region);
void on_free(const Region& region);
/// Closes part of a region to kernels, or opens it.
void fence(const Region& region, const void* address, std::size_t bytes, bool closed);
bool is_fenced(const Region& region, const void* address, std::size_t bytes);

}  // namespace gpu_sim
