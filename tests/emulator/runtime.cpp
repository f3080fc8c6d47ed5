// The emulated devices and their memory.
// TWINSGD_EMULATED_DEVICES sets their number, and TWINSGD_EMULATED_ALLOCATION the largest allocation
// that succeeds, in bytes. With TWINSGD_EMULATED_COUNTS=1 the launches and copies are totalled at exit.
#include <cuda_runtime.h>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>

extern "C" int __sanitizer_get_ownership(const volatile void* address);

namespace {

constexpr std::size_t kRedZone = 4096;

struct Region {
  std::size_t bytes;
  int device;
};

std::mutex regions_mutex;
std::map<const char*, Region> regions;
thread_local int current_device = 0;
thread_local cudaError_t last_error = cudaSuccess;

long setting(const char* name, long otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::strtol(text, nullptr, 10);
}

int device_count() { return int(setting("TWINSGD_EMULATED_DEVICES", 1)); }

struct Counts {
  std::atomic<std::size_t> launches, products, bytes_up, bytes_down;

  ~Counts() {
    if (setting("TWINSGD_EMULATED_COUNTS", 0) == 0) return;
    std::fprintf(stderr, "counts: %zu launches, %zu products, %zu bytes up, %zu bytes down\n",
                 launches.load(), products.load(), bytes_up.load(), bytes_down.load());
  }
} counts;

}  // namespace

namespace emulator {

void count_launch() { ++counts.launches; }
void count_product() { ++counts.products; }

void fail(const char* what) {
  std::fprintf(stderr, "CUDA emulator: %s (block %u, thread %u)\n", what, blockIdx.x, threadIdx.x);
  std::abort();
}

cudaError_t remember(cudaError_t error) { return last_error = error; }

void require_device_memory(const void* address, std::size_t bytes, const char* what) {
  const std::lock_guard lock(regions_mutex);
  const auto* start = static_cast<const char*>(address);
  auto region = regions.upper_bound(start);
  if (region == regions.begin()) fail(what);
  --region;
  if (start + bytes > region->first + region->second.bytes || region->second.device != current_device)
    fail(what);
}

// Device memory is mapped directly, so whatever the sanitizer's heap owns is the host's.
void forbid_host_pointers(const void* object, std::size_t bytes) {
  for (std::size_t at = 0; at + sizeof(void*) <= bytes; at += sizeof(void*)) {
    void* word = nullptr;
    std::memcpy(&word, static_cast<const char*>(object) + at, sizeof word);
    if (__sanitizer_get_ownership(word) != 0) fail("a host pointer was passed to a kernel");
  }
}

void fence(const void* address, std::size_t bytes, bool closed) {
  if (closed) __asan_poison_memory_region(address, bytes);
  if (!closed) __asan_unpoison_memory_region(address, bytes);
}

}  // namespace emulator

const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaErrorMemoryAllocation) return "out of memory";
  if (error == cudaErrorNoDevice) return "no CUDA-capable device is detected";
  return error == cudaErrorInvalidDevice ? "invalid device ordinal" : "invalid configuration argument";
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }

cudaError_t cudaGetDeviceCount(int* count) {
  if (device_count() == 0) return cudaErrorNoDevice;
  *count = device_count();
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= device_count()) return emulator::remember(cudaErrorInvalidDevice);
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  *properties = {"emulated GPU", 1, 2048};
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *free = *total = std::size_t(1) << 30;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** address, std::size_t bytes) {
  if (bytes > std::size_t(setting("TWINSGD_EMULATED_ALLOCATION", 1L << 30))) {
    return emulator::remember(cudaErrorMemoryAllocation);
  }
  void* mapped =
      mmap(nullptr, bytes + 2 * kRedZone, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return emulator::remember(cudaErrorMemoryAllocation);
  char* start = static_cast<char*>(mapped) + kRedZone;
  // Fresh device memory holds anything; these bytes read as NaN.
  std::memset(start, 0xFF, bytes);
  emulator::fence(mapped, kRedZone, true);
  emulator::fence(start + bytes, kRedZone, true);
  const std::lock_guard lock(regions_mutex);
  regions[start] = {bytes, current_device};
  *address = start;
  return cudaSuccess;
}

cudaError_t cudaFree(void* address) {
  const std::lock_guard lock(regions_mutex);
  const auto region = regions.find(static_cast<char*>(address));
  if (region == regions.end()) emulator::fail("cudaFree was given an address that cudaMalloc did not return");
  char* mapped = static_cast<char*>(address) - kRedZone;
  emulator::fence(mapped, region->second.bytes + 2 * kRedZone, false);
  munmap(mapped, region->second.bytes + 2 * kRedZone);
  regions.erase(region);
  return cudaSuccess;
}

cudaError_t cudaMemset(void* address, int value, std::size_t bytes) {
  emulator::require_device_memory(address, bytes, "cudaMemset leaves its allocation");
  std::memset(address, value, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  emulator::require_device_memory(kind == cudaMemcpyHostToDevice ? to : from, bytes,
                                  "cudaMemcpy leaves its allocation");
  (kind == cudaMemcpyHostToDevice ? counts.bytes_up : counts.bytes_down) += bytes;
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}
