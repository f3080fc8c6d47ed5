// The calls that nvcc's own host code makes to register and launch kernels.
#include <cstring>
#include <map>
#include <mutex>
#include <optional>

#include "tools/gpu_sim/machine.hpp"
#include "tools/gpu_sim/ptx/kernel.hpp"

namespace gpu_sim {

/// The size of an H100.
const Card kCard = {"emulated GPU (PTX)", 132, 80'000};

namespace {

/// As in the toolkit's fatbinary_section.h.
struct FatBinary {
  int magic, version;
  const char* data;
};

struct Registered {
  const FatBinary* binary;
  std::string name;
  std::optional<ptx::Kernel> kernel;
};

/// Registration happens before this file's own variables are initialised.
std::map<const void*, Registered>& registered() {
  static auto& kernels = *new std::map<const void*, Registered>;
  return kernels;
}

/// The build leaves PTX uncompressed, as text that ends in a zero.
std::string_view ptx_of(const FatBinary& binary) {
  struct {
    std::uint32_t magic;
    std::uint16_t version, header_bytes;
    std::uint64_t bytes;
  } header{};
  std::memcpy(&header, binary.data, sizeof header);
  const std::string_view all(binary.data + header.header_bytes, header.bytes);
  const std::size_t start = all.find("\n.version ");
  if (start == std::string_view::npos)
    fail("the CUDA objects hold no PTX; add a virtual architecture to CMAKE_CUDA_ARCHITECTURES");
  return all.substr(start, all.find('\0', start) - start);
}

const ptx::Kernel& kernel_of(const void* function) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  Registered& entry = registered().at(function);
  if (!entry.kernel) entry.kernel = ptx::decode(ptx_of(*entry.binary), entry.name);
  return *entry.kernel;
}

thread_local struct {
  dim3 blocks, threads;
  std::size_t shared_bytes;
  cudaStream_t stream;
} configuration;

}  // namespace
}  // namespace gpu_sim

using namespace gpu_sim;

extern "C" {

void** __cudaRegisterFatBinary(void* binary) { return static_cast<void**>(binary); }
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
void __cudaRegisterVar() {}
char __cudaInitModule(void**) { return 1; }

void __cudaRegisterFunction(void** binary, const char* function, char*, const char* name) {
  registered()[function] = {reinterpret_cast<const FatBinary*>(binary), name, {}};
}

unsigned __cudaPushCallConfiguration(dim3 blocks, dim3 threads, std::size_t shared_bytes,
                                     cudaStream_t stream) {
  configuration = {blocks, threads, shared_bytes, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* blocks, dim3* threads, std::size_t* shared_bytes, void* stream) {
  *blocks = configuration.blocks;
  *threads = configuration.threads;
  *shared_bytes = configuration.shared_bytes;
  *static_cast<cudaStream_t*>(stream) = configuration.stream;
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* function, dim3 blocks, dim3 threads, void** arguments,
                             std::size_t shared_bytes, cudaStream_t stream) {
  const ptx::Kernel& kernel = kernel_of(function);
  if (int(threads.x) > kernel.most_threads || threads.y * threads.z != 1)
    fail("a block of an unsupported shape for " + kernel.name);
  std::vector<char> parameters(kernel.parameter_bytes);
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i)
    std::memcpy(&parameters[kernel.parameters[i].offset], arguments[i], kernel.parameters[i].bytes);
  return enqueue(stream, {kernel.name, blocks, int(threads.x), shared_bytes, [=, &kernel] {
                            return ptx::execute(kernel, blocks.x, blocks.y, int(threads.x), shared_bytes,
                                                parameters);
                          }});
}

// From CUDA 13, a launch goes through a handle, which here is the function itself.
cudaError_t __cudaGetKernel(const void** handle, const void* function) {
  *handle = function;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* handle, dim3 blocks, dim3 threads, void** arguments,
                               std::size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(handle, blocks, threads, arguments, shared_bytes, stream);
}

// Thrust makes the rest of these calls.

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* launch, const void* function, void** arguments) {
  return cudaLaunchKernel(function, launch->gridDim, launch->blockDim, arguments, launch->dynamicSmemBytes,
                          launch->stream);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  const std::string_view module = ptx_of(*registered().at(function).binary);
  const std::string_view target = ".target sm_";
  *attributes = {};
  attributes->ptxVersion = std::atoi(module.data() + module.find(target) + target.size());
  return cudaSuccess;
}

const char* cudaGetErrorName(cudaError_t error) { return cudaGetErrorString(error); }

}  // extern "C"
