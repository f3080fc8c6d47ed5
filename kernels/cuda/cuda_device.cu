// The CUDA module's entry point, and a device that cuts its jobs into waves that fit.
#include <cstdlib>
#include <numeric>
#include <tuple>

#include "kernels/cuda/workspace.cuh"

namespace twinsgd::gpu {
namespace {

__global__ void hello_kernel() {}

/// Jobs with the same signature use the same step kernels with the same group size.
auto signature(const Problem& problem) {
  const Layout layout = layout_of(problem);
  return std::tuple(problem.space->model, problem.precision, layout.stride, layout.width, layout.bundle,
                    layout.apart);
}

class CudaDevice : public Device {
 public:
  explicit CudaDevice(int ordinal) : ordinal_(ordinal) {
    select();
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, ordinal), "describe the device");
    name_ = properties.name;
    resident_threads_ = properties.multiProcessorCount * properties.maxThreadsPerMultiProcessor;
    // Fails here, not in the middle of a run, if the module has no code for this card.
    launch(hello_kernel, dim3(1), 1, 0);
    check(cudaDeviceSynchronize(), "run a kernel");
    size_t free = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "query free memory");
    budget_ = free / 2;
    if (const char* megabytes = std::getenv("TWINSGD_GPU_MEMORY_MB")) {
      budget_ = std::min(budget_.load(), size_t(std::max(0.0, std::strtod(megabytes, nullptr)) * (1 << 20)));
    }
  }
  ~CudaDevice() override { cudaSetDevice(ordinal_); }

  std::string name() const override { return name_; }

  u64 capacity(const Problem& problem) override {
    const Layout layout = layout_of(problem);
    const u64 busy = 2 * resident_threads_ / (layout.bundles * layout.lanes());
    return std::max<u64>(problem.chunk, std::min(busy, budget_ / layout.bytes));
  }

  bool run(std::span<Job> jobs, Control& control) override {
    select();
    workspace_.keep_only(jobs);
    std::map<decltype(signature(Problem())), std::vector<Job*>> waves;
    for (Job& job : jobs) waves[signature(*job.problem)].push_back(&job);
    return std::all_of(waves.begin(), waves.end(),
                       [&](auto& wave) { return run_shrinking(wave.second, control); });
  }

  Ceilings measure_ceilings(size_t table_bytes) override {
    select();
    return gpu::measure_ceilings(resident_threads_, table_bytes);
  }

 private:
  void select() const { check(cudaSetDevice(ordinal_), "select the device"); }

  bool run_shrinking(std::span<Job*> jobs, Control& control) {
    try {
      bool finished = false;
      with_update(jobs[0]->problem->precision,
                  [&]<class Update>(Update) { finished = run_wave<Update>(jobs, workspace_, control); });
      return finished;
    } catch (const OutOfMemory&) {
      workspace_.release();
    }
    if (jobs.size() > 1) {
      return run_shrinking(jobs.first(jobs.size() / 2), control) &&
             run_shrinking(jobs.subspan(jobs.size() / 2), control);
    }
    Job& whole = *jobs[0];
    const u64 chunk = whole.problem->chunk;
    if (whole.count <= chunk) {
      throw RuntimeError(name_ +
                         " has too little free memory for one chunk of replicates; free some, lower twins, "
                         "or use --backend cpu");
    }
    const u64 half = ceil_div(whole.count, chunk) / 2 * chunk;
    budget_ = std::min(budget_.load(), half * layout_of(*whole.problem).bytes);
    whole.moments.clear();
    for (Job part : {Job{whole.problem, whole.first, half, {}},
                     Job{whole.problem, whole.first + half, whole.count - half, {}}}) {
      Job* address = &part;
      if (!run_shrinking({&address, 1}, control)) return false;
      whole.moments.insert(whole.moments.end(), part.moments.begin(), part.moments.end());
    }
    return true;
  }

  int ordinal_;
  std::string name_;
  int resident_threads_ = 0;
  std::atomic<size_t> budget_ = 0;
  Workspace workspace_;
};

}  // namespace
}  // namespace twinsgd::gpu

extern "C" __attribute__((visibility("default"))) bool twinsgd_open_cuda_devices_1(
    const std::vector<int>& wanted, twinsgd::Devices& devices, std::string& reason) {
  int count = 0;  // Left unwritten when there is no driver.
  const cudaError_t status = cudaGetDeviceCount(&count);
  reason = status == cudaSuccess ? "no CUDA device is visible" : cudaGetErrorString(status);
  if (status != cudaSuccess) return false;
  std::vector<int> ordinals(count);
  std::iota(ordinals.begin(), ordinals.end(), 0);
  for (const int ordinal : wanted.empty() ? ordinals : wanted) {
    try {
      if (ordinal >= count) {
        throw twinsgd::RuntimeError("it is not among the " + std::to_string(count) +
                                    " visible, which count from 0");
      }
      devices.push_back(std::make_unique<twinsgd::gpu::CudaDevice>(ordinal));
    } catch (const std::exception& error) {
      reason = "device " + std::to_string(ordinal) + ": " + error.what();
      if (!wanted.empty()) return false;
    }
  }
  return !devices.empty();
}
