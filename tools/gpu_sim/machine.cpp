#include "tools/gpu_sim/machine.hpp"

#include <cxxabi.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

struct CUstream_st {
  std::deque<std::function<void()>> pending;
  std::uint64_t finished = 0;
  /// Whether the work since the last upload, which is one wave, is only counted.
  std::shared_ptr<bool> skipped = std::make_shared<bool>();
};

struct CUevent_st {
  cudaStream_t stream = nullptr;
  std::uint64_t position = 0;
  bool blocks = false;  ///< Otherwise a wait for it spins.
};

namespace gpu_sim {
namespace {

using Lock = std::lock_guard<std::mutex>;

struct Counts {
  std::mutex mutex;  ///< Its own, since a stopped program may end while a kernel runs.
  std::map<std::string, std::uint64_t> totals = {
      {"instructions", 0}, {"launches", 0}, {"products", 0},   {"waits", 0},          {"spins", 0},
      {"bytes_back", 0},   {"bytes_up", 0}, {"peak_bytes", 0}, {"longest_launch", 0}, {"multiply_adds", 0}};
  std::map<std::string, std::uint64_t> by_kernel;
};

struct Machine {
  std::mutex mutex;
  std::map<const char*, Region> regions;
  std::map<const char*, std::size_t> pinned;
  std::size_t allocated = 0;
  CUstream_st default_stream;
  std::set<cudaStream_t> streams = {&default_stream};
  Counts counts;
  bool ended = false;
};

Machine& machine = *new Machine;
thread_local int current_device = 0;
thread_local int running_device = 0;
thread_local cudaError_t last_error = cudaSuccess;

void count(const char* name, std::uint64_t amount = 1) {
  const Lock lock(machine.counts.mutex);
  machine.counts.totals.at(name) += amount;
}

void count_most(const char* name, std::uint64_t amount) {
  const Lock lock(machine.counts.mutex);
  machine.counts.totals.at(name) = std::max(machine.counts.totals.at(name), amount);
}

std::string readable(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : symbol;
}

const struct AtExit {
  ~AtExit() {
    const Lock lock(machine.counts.mutex);
    machine.ended = true;
    const char* path = std::getenv("TWINSGD_EMULATED_COUNTS_FILE");
    if (path == nullptr) return;
    std::ofstream file(path);
    file << '{';
    for (const auto& [name, total] : machine.counts.totals)
      file << "\n  \"" << name << "\": " << total << ',';
    file << "\n  \"instructions_by_kernel\": {";
    const char* separator = "";
    for (const auto& [kernel, total] : machine.counts.by_kernel)
      file << std::exchange(separator, ",") << "\n    \"" << readable(kernel) << "\": " << total;
    file << "\n  }\n}\n";
  }
} at_exit;

cudaError_t remember(cudaError_t error) { return last_error = error; }
int device_count() { return int(setting("TWINSGD_EMULATED_DEVICES", 1)); }
std::size_t memory_size() {
  return std::size_t(setting("TWINSGD_EMULATED_MEMORY_MB", kCard.megabytes)) << 20;
}
CUstream_st& stream_of(cudaStream_t stream) { return stream == nullptr ? machine.default_stream : *stream; }

void push(
    cudaStream_t stream, std::function<void()> work, std::function<void()> if_skipped = [] {}) {
  stream_of(stream).pending.emplace_back([work = std::move(work), if_skipped = std::move(if_skipped),
                                          skipped = stream_of(stream).skipped, device = current_device] {
    running_device = device;
    *skipped ? if_skipped() : work();
  });
}

void finish(CUstream_st& stream, std::uint64_t position = ~std::uint64_t(0)) {
  for (; !stream.pending.empty() && stream.finished < position; ++stream.finished) {
    stream.pending.front()();
    stream.pending.pop_front();
  }
}

void wait_for_all() {
  count("waits");
  for (cudaStream_t stream : machine.streams) finish(*stream);
}

const Region& require_region(const void* address, std::size_t bytes, const char* call) {
  running_device = current_device;
  const Region* region = region_of(address, bytes);
  if (region == nullptr) fail(std::string(call) + " leaves its allocation");
  return *region;
}

bool is_pinned(const void* address, std::size_t bytes) {
  const auto* start = static_cast<const char*>(address);
  const auto after = machine.pinned.upper_bound(start);
  return after != machine.pinned.begin() &&
         start + bytes <= std::prev(after)->first + std::prev(after)->second;
}

void upload(void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
  count("bytes_up", bytes);
  stream_of(stream).skipped = std::make_shared<bool>();
  if (is_pinned(from, bytes)) return push(stream, [=] { std::memcpy(to, from, bytes); });
  count("waits");
  finish(stream_of(stream));
  std::memcpy(to, from, bytes);
}

void download(void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
  count("bytes_back", bytes);
  push(
      stream, [=] { std::memcpy(to, from, bytes); }, [=] { std::memset(to, 0, bytes); });
  if (is_pinned(to, bytes)) return;
  count("waits");
  finish(stream_of(stream));
}

bool only_counts() { return setting("TWINSGD_EMULATED_COUNT_ONLY", 0) != 0; }

}  // namespace

void fail(const std::string& what) {
  std::fprintf(stderr, "simulated GPU: %s\n", what.c_str());
  std::abort();
}

long setting(const char* name, long otherwise) {
  const char* text = std::getenv(name);
  if (text == nullptr) return otherwise;
  char* end = nullptr;
  const long value = std::strtol(text, &end, 10);
  if (end == text || *end != 0) fail(std::string(name) + " must be a whole number, not \"" + text + '"');
  return value;
}

void* map_zeros(std::size_t bytes) {
  void* start =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) fail("the host has no room for " + std::to_string(bytes) + " bytes");
  return start;
}

const Region* region_of(const void* address, std::size_t bytes) {
  const auto after = machine.regions.upper_bound(static_cast<const char*>(address));
  if (after == machine.regions.begin()) return nullptr;
  const Region& region = std::prev(after)->second;
  return region.holds(address, bytes) && region.device == running_device ? &region : nullptr;
}

bool is_open_device_memory(const void* address, std::size_t bytes) {
  const Region* region = region_of(address, bytes);
  return region != nullptr && !is_fenced(*region, address, bytes);
}

int selected_device() { return current_device; }

bool is_device_address(const void* address) {
  const Lock lock(machine.mutex);
  running_device = current_device;
  return region_of(address, 1) != nullptr;
}

void count_wait() { count("waits"); }
void count_multiply_adds(std::uint64_t amount) { count("multiply_adds", amount); }

cudaError_t enqueue(cudaStream_t stream, const Launch& launch) {
  const dim3 blocks = launch.blocks;
  if (launch.threads < 1 || launch.threads > 1024 || launch.shared_bytes > (48 << 10) || blocks.x < 1 ||
      blocks.x > 0x7FFFFFFF || blocks.y < 1 || blocks.y > 65535 || blocks.z != 1) {
    return remember(cudaErrorInvalidConfiguration);
  }
  const Lock lock(machine.mutex);
  count(launch.kernel.starts_with("cublas") || launch.kernel.find("Product") != std::string::npos
            ? "products"
            : "launches");
  // Small waves still run, because the guard needs true answers.
  if (only_counts() && std::size_t(blocks.x) * blocks.y * launch.threads > 8192)
    *stream_of(stream).skipped = true;
  push(stream, [launch] {
    const std::uint64_t instructions = launch.run();
    count("instructions", instructions);
    count_most("longest_launch", instructions);
    const Lock counting(machine.counts.mutex);
    if (instructions > 0) machine.counts.by_kernel[launch.kernel] += instructions;
  });
  return cudaSuccess;
}

}  // namespace gpu_sim

using namespace gpu_sim;

extern "C" {

void twinsgd_fence(cudaStream_t stream, const void* address, std::size_t bytes, bool closed) {
  const Lock lock(machine.mutex);
  push(stream,
       [=, region = require_region(address, bytes, "a fence")] { fence(region, address, bytes, closed); });
}

const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaErrorMemoryAllocation) return "out of memory";
  if (error == cudaErrorDevicesUnavailable) return "CUDA-capable device(s) is/are busy or unavailable";
  if (error == cudaErrorNoDevice) return "no CUDA-capable device is detected";
  return error == cudaErrorInvalidDevice ? "invalid device ordinal" : "invalid configuration argument";
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }

cudaError_t cudaGetDeviceCount(int* devices) {
  if (device_count() == 0) return cudaErrorNoDevice;
  *devices = device_count();
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= device_count()) return remember(cudaErrorInvalidDevice);
  if (device == setting("TWINSGD_EMULATED_BUSY_DEVICE", -1)) return remember(cudaErrorDevicesUnavailable);
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* card, int) {
  *card = {};
  std::snprintf(card->name, sizeof card->name, "%s%s", kCard.name, only_counts() ? ", counting only" : "");
  const long built = std::strtol(TWINSGD_NATIVE_ARCHITECTURES, nullptr, 10);
  const int capability = int(setting("TWINSGD_EMULATED_CAPABILITY", built));
  card->major = capability / 10;
  card->minor = capability % 10;
  card->multiProcessorCount = int(setting("TWINSGD_EMULATED_MULTIPROCESSORS", kCard.multiprocessors));
  card->maxThreadsPerMultiProcessor = 2048;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  if (attribute != cudaDevAttrSingleToDoublePrecisionPerfRatio)
    fail("an unknown device attribute was asked for");
  *value = int(setting("TWINSGD_EMULATED_F64_SLOWDOWN", 2));
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *free = *total = memory_size();
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** address, std::size_t bytes) {
  const Lock lock(machine.mutex);
  count("waits");
  if (bytes > std::size_t(setting("TWINSGD_EMULATED_ALLOCATION", 1L << 50)) ||
      machine.allocated + bytes > memory_size()) {
    return remember(cudaErrorMemoryAllocation);
  }
  char* start = static_cast<char*>(map_zeros(bytes + 2 * kRedZone)) + kRedZone;
  // Fresh device memory holds anything; these bytes read as NaN.
  if (!only_counts()) std::memset(start, 0xFF, bytes);
  on_allocate(machine.regions[start] = {start, bytes, current_device, nullptr});
  count_most("peak_bytes", machine.allocated += bytes);
  *address = start;
  return cudaSuccess;
}

cudaError_t cudaFree(void* address) {
  const Lock lock(machine.mutex);
  if (machine.ended) fail("cudaFree was called after the runtime had shut down");
  wait_for_all();
  const auto entry = machine.regions.extract(static_cast<char*>(address));
  if (entry.empty()) fail("cudaFree was given an address that cudaMalloc did not return");
  const Region& region = entry.mapped();
  on_free(region);
  munmap(region.start - kRedZone, region.bytes + 2 * kRedZone);
  machine.allocated -= region.bytes;
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** address, std::size_t bytes) {
  const Lock lock(machine.mutex);
  count("waits");
  *address = std::memset(new char[bytes], 0xFF, bytes);
  machine.pinned[static_cast<char*>(*address)] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* address) {
  const Lock lock(machine.mutex);
  wait_for_all();
  if (machine.pinned.erase(static_cast<char*>(address)) == 0)
    fail("cudaFreeHost was given memory that is not pinned");
  delete[] static_cast<char*>(address);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* address, int value, std::size_t bytes, cudaStream_t stream) {
  const Lock lock(machine.mutex);
  require_region(address, bytes, "cudaMemsetAsync");
  push(stream, [=] { std::memset(address, value, bytes); });
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const Lock lock(machine.mutex);
  require_region(kind == cudaMemcpyHostToDevice ? to : from, bytes, "cudaMemcpyAsync");
  (kind == cudaMemcpyHostToDevice ? upload : download)(to, from, bytes, stream);
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  const Lock lock(machine.mutex);
  machine.streams.insert(*stream = new CUstream_st);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const Lock lock(machine.mutex);
  finish(*stream);
  machine.streams.erase(stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const Lock lock(machine.mutex);
  count("waits");
  count("spins");
  finish(stream_of(stream));
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  const Lock lock(machine.mutex);
  count("spins");
  wait_for_all();
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  *event = new CUevent_st{nullptr, 0, (flags & cudaEventBlockingSync) != 0};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const Lock lock(machine.mutex);
  *event = {stream, stream_of(stream).finished + stream_of(stream).pending.size(), event->blocks};
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const Lock lock(machine.mutex);
  count("waits");
  if (!event->blocks) count("spins");
  finish(stream_of(event->stream), event->position);
  return cudaSuccess;
}

}  // extern "C"
