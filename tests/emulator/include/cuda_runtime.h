// Stands in for CUDA's header, so that the .cu files compile as C++ and run on fibers under the sanitizers,
// with or without nvcc. tools/gpu_sim/machine.cpp defines the runtime's calls.
#pragma once

#include <cstddef>
#include <cstring>
#include <functional>
#include <typeinfo>

#define CUDART_VERSION 13000

#define __host__
#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)

struct uint2 {
  unsigned x, y;
};
struct uint4 {
  unsigned x, y, z, w;
};
struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned first = 1, unsigned second = 1, unsigned third = 1)
      : x(first), y(second), z(third) {}
};

extern thread_local constinit dim3 threadIdx, blockIdx, blockDim;

enum cudaError_t {
  cudaSuccess = 0,
  cudaErrorMemoryAllocation = 2,
  cudaErrorInvalidConfiguration = 9,
  cudaErrorInsufficientDriver = 35,
  cudaErrorDevicesUnavailable = 46,
  cudaErrorNoDevice = 100,
  cudaErrorInvalidDevice = 101,
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost = 2 };

enum cudaDeviceAttr { cudaDevAttrSingleToDoublePrecisionPerfRatio = 87 };
inline constexpr unsigned cudaStreamNonBlocking = 1, cudaEventBlockingSync = 1, cudaEventDisableTiming = 2;
using cudaStream_t = struct CUstream_st*;
using cudaEvent_t = struct CUevent_st*;

struct cudaDeviceProp {
  char name[256];
  int major, minor;
  int multiProcessorCount;
  int maxThreadsPerMultiProcessor;
};

extern "C" {
const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetLastError();
cudaError_t cudaPeekAtLastError();
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total);
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaMalloc(void** address, std::size_t bytes);
cudaError_t cudaFree(void* address);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);
cudaError_t cudaMallocHost(void** address, std::size_t bytes);
cudaError_t cudaFreeHost(void* address);
cudaError_t cudaMemsetAsync(void* address, int value, std::size_t bytes, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
}

namespace emulator {

enum class Meeting { kSync, kShuffle, kVote };

/// Fails unless the range lies within one allocation of the current device.
void require_device_memory(const void* address, std::size_t bytes);
/// Fails if any word of the object is the address of a host allocation.
void forbid_host_pointers(const void* object, std::size_t bytes);

/// `check` runs once, when the kernel does, and `body` once for each thread.
void enqueue(const char* kernel, dim3 grid, int threads, std::size_t shared_bytes, cudaStream_t stream,
             const std::function<void()>& check, const std::function<void()>& body);
void* shared_memory();
/// Waits for the lanes in `mask`. Returns the value of lane `source`, or for a vote the union of all.
unsigned long long meet_warp(Meeting kind, unsigned mask, unsigned long long value, unsigned source);
void meet_block();

/// Padding can hold an old address by chance.
template <class T>
void forbid_host_pointers_in(T object) {
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&object);
#endif
  forbid_host_pointers(&object, sizeof object);
}

template <class T>
void check_argument(const T& argument) {
  if constexpr (std::is_pointer_v<T>) {
    require_device_memory(argument, sizeof *argument);
    if constexpr (std::is_class_v<std::remove_pointer_t<T>>) forbid_host_pointers_in(*argument);
  } else {
    forbid_host_pointers_in(argument);
  }
}

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 grid, int threads, std::size_t shared_bytes,
            cudaStream_t stream, Arguments... arguments) {
  enqueue(
      typeid(kernel).name(), grid, threads, shared_bytes, stream, [=] { (check_argument(arguments), ...); },
      [=] { kernel(arguments...); });
}

}  // namespace emulator

inline void __syncthreads() { emulator::meet_block(); }
inline void __syncwarp(unsigned mask = 0xFFFFFFFF) {
  emulator::meet_warp(emulator::Meeting::kSync, mask, 0, threadIdx.x % 32);
}
inline int __any_sync(unsigned mask, int predicate) {
  return int(emulator::meet_warp(emulator::Meeting::kVote, mask, predicate != 0 ? 1 : 0, threadIdx.x % 32));
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int distance) {
  unsigned long long bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = emulator::meet_warp(emulator::Meeting::kShuffle, mask, bits, (threadIdx.x % 32) ^ distance);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}
inline unsigned atomicAdd(unsigned* address, unsigned value) { return (*address += value) - value; }
