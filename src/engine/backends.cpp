#include "engine/backends.hpp"

#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <set>
#include <thread>

#include "engine/guard.hpp"
#include "engine/merge_tree.hpp"
#include "engine/tiers.hpp"
#include "experiment/keys.hpp"
#include "kernels/cpu/cpu_device.hpp"
#include "support/files.hpp"
#include "support/format.hpp"

namespace twinsgd {
namespace {

constexpr int kMostThreads = 4096;

/// More than any machine has. A run that this would not speed up is spared the start-up of asking.
constexpr GpuSize kLargestGpu = {2000, 2};

/// The GPUs that `--backend auto` takes, if any, and the reason either way.
Devices choose_gpus(const BackendHints& hints, const Notify& notify, std::string& reason) {
  const char* resumed = "this folder's stored work was done there";
  if (hints.stored_kind == "cpu") {
    reason = resumed;
    return {};
  }
  // All of the machine's cores, since the choice decides the bytes, and --threads must not change those.
  const int cores = int(std::max(1L, sysconf(_SC_NPROCESSORS_CONF)));
  const bool by_cost = hints.stored_kind.empty() && hints.workload;
  const double on_cpu = by_cost ? hints.workload->seconds_on_cpu(cores) : 0;
  if (by_cost && on_cpu <= hints.workload->seconds_on_gpus({kLargestGpu})) {
    reason = "this run is too small to gain from a GPU";
    return {};
  }
  Devices gpus = open_cuda_devices({}, reason, notify);
  if (gpus.empty()) return {};
  reason = hints.stored_kind.empty() ? "it is available" : resumed;
  if (!by_cost) return gpus;
  std::vector<GpuSize> sizes;
  for (const auto& gpu : gpus) sizes.push_back(gpu->gpu_size());
  const double on_gpus = hints.workload->seconds_on_gpus(sizes);
  reason = formatted("by estimate, this experiment takes {:.1f} s on {} cores and {:.1f} s with CUDA", on_cpu,
                     cores, on_gpus);
  if (on_cpu <= on_gpus) gpus.clear();
  return gpus;
}

}  // namespace

std::filesystem::path find_cuda_module() {
  if (const char* chosen = std::getenv("TWINSGD_CUDA_MODULE")) return chosen;
  for (const char* place : {"../lib/twinsgd", "lib/twinsgd"}) {
    auto path = (own_folder() / place / "libtwinsgd_cuda.so").lexically_normal();
    if (std::filesystem::exists(path)) return path;
  }
  return {};
}

Backend backend_named(const std::string& name) {
  const Names names = {"auto", "cpu", "cuda"};
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (same_name(name, names[i])) return Backend(i);
  }
  throw InputError(formatted("--backend must be auto, cpu or cuda, not \"{}\"", name));
}

int thread_count(int threads) {
  if (threads < 0 || threads > kMostThreads) {
    throw InputError(formatted("--threads must be from 1 to {}, not {}", kMostThreads, threads));
  }
  cpu_set_t allowed;
  if (threads == 0 && sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return threads > 0 ? threads : int(std::max(1U, std::thread::hardware_concurrency()));
}

Devices open_cuda_devices(const std::vector<int>& wanted, std::string& reason, const Notify& notify) {
  const std::filesystem::path module = find_cuda_module();
  if (module.empty()) {
    reason = "this build has no CUDA module, which needs nvcc";
    return {};
  }
  // Without a driver, the runtime would only say that the driver is too old.
  if (std::getenv("TWINSGD_CUDA_MODULE") == nullptr && dlopen("libcuda.so.1", RTLD_LAZY) == nullptr) {
    reason = "no NVIDIA driver is installed";
    return {};
  }
  void* library = dlopen(module.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : dlsym(library, kCudaEntryPoint);
  if (entry == nullptr) {
    reason = std::string("the CUDA module does not load: ") + dlerror();
    return {};
  }
  Devices devices;
  if (!reinterpret_cast<OpenCudaDevices>(entry)(wanted, notify, devices, reason)) devices.clear();
  return devices;
}

OpenBackend open_backend(const RunOptions& options, const BackendHints& hints) {
  const int threads = thread_count(options.threads);
  const std::set<int> distinct(options.devices.begin(), options.devices.end());
  if (distinct.size() != options.devices.size() || (!distinct.empty() && *distinct.begin() < 0)) {
    throw InputError("--devices must list different GPUs, numbered from 0, as in 0,1");
  }
  if (options.backend == Backend::kCpu && !distinct.empty())
    throw InputError("--devices names GPUs; drop it or --backend cpu");
  OpenBackend backend;
  std::string reason;
  const bool chooses = options.backend == Backend::kAuto && distinct.empty();
  if (chooses) {
    backend.devices = choose_gpus(hints, options.on_message, reason);
  } else if (options.backend != Backend::kCpu) {
    backend.devices = open_cuda_devices(options.devices, reason, options.on_message);
    if (backend.devices.empty()) {
      throw RuntimeError(
          formatted("cannot use CUDA: {}. Run `twinsgd doctor`, or use --backend cpu", reason));
    }
  }
  for (auto& gpu : backend.devices) gpu = guarded(std::move(gpu));
  backend.kind = backend.devices.empty() ? "cpu" : "cuda";
  if (backend.devices.empty()) backend.devices = open_cpu_devices(threads, chosen_simd_target());
  std::set<std::string> names;
  for (const auto& device : backend.devices) names.insert(device->name());
  backend.device = formatted("{}", fmt::join(names, " + "));
  if (chooses && options.on_message)
    options.on_message(formatted("using {}: {}", backend.kind == "cpu" ? "the CPU" : backend.device, reason));
  return backend;
}

std::vector<Moments> simulate(const std::shared_ptr<const Problem>& problem, u64 replicates, Device& device) {
  MergeTree tree(problem->chunk, false);
  Control control;
  const u64 wave = std::max<u64>(1, device.capacity(*problem) / problem->chunk) * problem->chunk;
  for (u64 first = 0; first < replicates; first += wave) {
    Job job = tree.job_for(problem, first, std::min(wave, replicates - first));
    run_with_tiers(device, {&job, 1}, control);
    tree.add(job);
  }
  return tree.total();
}

}  // namespace twinsgd
