#include "engine/backends.hpp"

#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <charconv>
#include <set>
#include <thread>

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

/// Slurm sets these only in a job or a step that has GPUs.
bool slurm_gave_gpus() {
  const std::array names = {"SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE"};
  return std::any_of(names.begin(), names.end(), [](const std::string_view name) {
    const char* value = std::getenv(name.data());
    // The first two list GPUs by number, from 0, and the last counts them.
    return value != nullptr && *value != 0 && !(name.ends_with("NODE") && value == std::string_view("0"));
  });
}

double most_gpu_bytes() {
  const char* given = std::getenv("TWINSGD_GPU_MEMORY_MB");
  if (given == nullptr || *given == 0) return HUGE_VAL;
  const std::string_view text = given;
  double megabytes = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), megabytes);
  if (error != std::errc() || end != text.data() + text.size() || !(megabytes > 0)) {
    throw InputError(
        formatted("TWINSGD_GPU_MEMORY_MB is \"{}\"; it must be a positive number of megabytes with no unit, "
                  "such as 8192 for 8 GB",
                  text));
  }
  return megabytes * (1 << 20);
}

/// What to do about a module that the loader refused.
std::string load_failure(const std::string& error) {
  const std::string library = "libcublas.so.";
  const std::size_t named = error.find(library);
  if (named == std::string::npos) return "the CUDA module does not load: " + error;
  return formatted(
      "cuBLAS {0} is not installed. Run `pip install \"twinsgd[cuda{0}]\"` if pip installed twinsgd; "
      "otherwise "
      "install the CUDA {0} toolkit, or add the folder of libcublas.so.{0} to LD_LIBRARY_PATH",
      std::atoi(error.c_str() + named + library.size()));
}

/// The GPUs that `--backend auto` takes, if any, and the reason either way.
Devices choose_gpus(const BackendHints& hints, const Notify& notify, std::string& reason) {
  const char* resumed = "this folder's stored work was done there";
  if (hints.stored_kind == "cpu") {
    reason = resumed;
    return {};
  }
  // All of the machine's cores, since the choice decides the bytes, and --threads must not change those.
  const int cores = int(std::max(1L, sysconf(_SC_NPROCESSORS_CONF)));
  // A job that was given GPUs has few of its node's cores, and each of its shards must choose alike.
  const bool given = slurm_gave_gpus();
  const bool by_cost = hints.stored_kind.empty() && hints.workload && !given;
  const double on_cpu = by_cost ? hints.workload->seconds_on_cpu(cores) : 0;
  if (by_cost && on_cpu <= hints.workload->seconds_on_gpus({kLargestGpu}, cores)) {
    reason = "this run is too small to gain from a GPU";
    return {};
  }
  Devices gpus = open_cuda_devices({}, reason, notify);
  if (gpus.empty()) return {};
  reason = !hints.stored_kind.empty() ? resumed : given ? "Slurm gave this job a GPU" : "it is available";
  if (!by_cost) return gpus;
  std::vector<GpuSize> sizes;
  for (const auto& gpu : gpus) sizes.push_back(gpu->gpu_size());
  const double on_gpus = hints.workload->seconds_on_gpus(sizes, cores);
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
  const GpuRequest request{wanted, most_gpu_bytes(), notify};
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
    reason = load_failure(dlerror());
    return {};
  }
  Devices devices;
  if (!reinterpret_cast<OpenCudaDevices>(entry)(request, devices, reason)) devices.clear();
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
  backend.device = joined(names, " + ");
  if (chooses && options.on_message)
    options.on_message(formatted("using {}: {}", backend.kind == "cpu" ? "the CPU" : backend.device, reason));
  return backend;
}

std::vector<Moments> simulate(const std::shared_ptr<const Problem>& problem, u64 replicates, Device& device) {
  MergeTree tree(problem->chunk, false);
  JobSignals signals;
  const u64 wave = std::max<u64>(1, device.capacity(*problem) / problem->chunk) * problem->chunk;
  for (u64 first = 0; first < replicates; first += wave) {
    Job job = tree.job_for(problem, first, std::min(wave, replicates - first));
    run_with_tiers(device, {&job, 1}, signals);
    tree.add(job);
  }
  return tree.total();
}

}  // namespace twinsgd
