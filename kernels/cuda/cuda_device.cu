// The CUDA module's entry point, and a device that cuts its jobs into waves that fit.
#include <future>
#include <numeric>
#include <shared_mutex>
#include <sstream>
#include <thread>

#include "kernels/cuda/ceilings.cuh"
#include "kernels/cuda/steppers/networks.cuh"
#include "kernels/cuda/wave.cuh"

namespace twinsgd::gpu {
namespace {

__global__ void hello_kernel() {}

/// While one stream's wave runs, the host readies the other's.
constexpr int kStreams = 2;
/// The PTX is for this architecture.
constexpr int kOldestCard = 75;

/// Code built for sm_XY also runs on a later card of generation X.
bool has_native_code(const cudaDeviceProp& card) {
  std::istringstream built(TWINSGD_NATIVE_ARCHITECTURES);
  for (int architecture = 0; built >> architecture;) {
    if (architecture / 10 == card.major && architecture % 10 <= card.minor) return true;
  }
  return !built.eof();  // A word, such as "native" or "all", is taken on trust.
}

/// Two jobs that together are `whole`: its rows of output shared out, or its one row's chunks.
std::array<Job, 2> halves_of(const Job& whole) {
  std::vector<u64> rows = whole.rows();
  if (rows.size() == 1) rows = {rows[0] / 2, rows[0] / 2};
  const auto middle = rows.begin() + std::ptrdiff_t(rows.size() / 2);
  const u64 count = std::accumulate(rows.begin(), middle, u64(0)) * whole.problem->chunk;
  return {Job{whole.problem, whole.first, count, {rows.begin(), middle}, whole.reducer, whole.shifts},
          Job{whole.problem,
              whole.first + count,
              whole.count - count,
              {middle, rows.end()},
              whole.reducer,
              whole.shifts}};
}

void join(const std::array<Job, 2>& halves, Job& whole) {
  for (const Job& half : halves) {
    whole.values.insert(whole.values.end(), half.values.begin(), half.values.end());
    whole.corrections.insert(whole.corrections.end(), half.corrections.begin(), half.corrections.end());
    whole.bins.insert(whole.bins.end(), half.bins.begin(), half.bins.end());
    whole.iterates.insert(whole.iterates.end(), half.iterates.begin(), half.iterates.end());
  }
  whole.moments = halves[0].moments;
  if (whole.rows().size() > 1) {
    whole.moments.insert(whole.moments.end(), halves[1].moments.begin(), halves[1].moments.end());
    return;
  }
  for (size_t i = 0; i < whole.moments.size(); ++i)
    whole.moments[i] = merge(whole.moments[i], halves[1].moments[i]);
}

/// CUDA keeps a current device and a last error for each thread, and the caller's are its own: it may be
/// using PyTorch. Setting the device back would not do, since that opens a context on it.
template <class Work>
auto on_own_thread(int ordinal, Work work) {
  const auto select_and_work = [&] {
    check(cudaSetDevice(ordinal), "select the device");
    return work();
  };
  return std::async(std::launch::async, select_and_work).get();
}

class CudaDevice : public Device {
 public:
  CudaDevice(int ordinal, const GpuRequest& request) : ordinal_(ordinal) {
    cudaDeviceProp card{};
    check(cudaGetDeviceProperties(&card, ordinal), "describe the device");
    name_ = card.name;
    resident_threads_ = card.multiProcessorCount * card.maxThreadsPerMultiProcessor;
    size_.multiprocessors = card.multiProcessorCount;
    check(cudaDeviceGetAttribute(&size_.f64_slowdown, cudaDevAttrSingleToDoublePrecisionPerfRatio, ordinal),
          "describe the device");
    const int capability = 10 * card.major + card.minor;
    const std::string architecture = "sm_" + std::to_string(capability);
    if (capability < kOldestCard) {
      throw RuntimeError(name_ + " is " + architecture + ", and the kernels need sm_75 (Turing) or later");
    }
    if (request.notify && !has_native_code(card)) {
      request.notify(
          "this build has no native code for " + name_ + " (" + architecture +
          "), so the driver compiles it, which takes some seconds unless it has a copy; build twinsgd on "
          "this machine to avoid that");
    }
    on_own_thread(ordinal, [&] { open(request.most_bytes); });
  }
  ~CudaDevice() override {
    std::thread([this] {
      cudaSetDevice(ordinal_);
      held_.reset();
    }).join();
  }

  std::string name() const override { return name_; }
  int concurrency() const override { return kStreams; }
  GpuSize gpu_size() const override { return size_; }

  std::string kernels_for(const Problem& problem) const override {
    if (problem.network)
      return fused_block(*problem.network, problem.method.batch,
                         problem.precision == Precision::kDouble ? 8 : 4) > 0
                 ? "fused"
                 : "wide";
    const LaunchShape shape = shape_of(problem);
    const StepperChoice& stepper = shape.stepper;
    std::ostringstream text;
    text << stepper.model.name() << ' ' << stepper.rule.position() << ' ' << int(stepper.precision) << ' '
         << stepper.kind << ' ' << stepper.stride << ' ' << stepper.width << ' ' << stepper.bundle << ' '
         << stepper.scans_state << ' ' << int(shape.source) << ' ' << problem.space->noise_cholesky.empty();
    text << shape.uses_blas << shape.orders_twins;
    for (int norm = 0; norm < kNorms; ++norm) text << problem.asks_dense_norm(norm);
    return text.str();
  }

  bool has_stepper_for(const Problem& problem) const override {
    return stepper_of(problem).kind != StepperChoice::kDefinition;
  }

  u64 capacity(const Problem& problem) override {
    // Each operation is a launch of its own, and needs about this much memory's worth of work to outweigh
    // that.
    if (!has_stepper_for(problem))
      return std::max<u64>(
          problem.chunk, std::min<size_t>(budget_, size_t(resident_threads_) << (problem.network ? 14 : 11)) /
                             problem.definition->bytes_each(problem));
    const auto bytes = [&](u64 replicates) {
      size_t sum = problem.runs_itself() ? job_bytes(problem, replicates) : 0;
      for (const auto& tier : problem.tiers) sum += job_bytes(*tier, replicates * tier->group);
      return sum;
    };
    // Sizes grow in proportion, but for the rounding of each array's, which the last term allows for.
    constexpr u64 kMany = 1 << 16;
    const size_t fixed = bytes(1);
    const size_t each = (bytes(kMany) - fixed) / (kMany - 1) + 8;
    const size_t budget = budget_;
    const u64 busy = 2 * resident_threads_ / shape_of(problem).threads;
    return std::max<u64>(problem.chunk, std::min(busy, (budget - std::min(budget, fixed)) / each));
  }

  bool run(std::span<Job> jobs, JobSignals& signals) override {
    std::vector<Job*> all;
    for (Job& job : jobs) {
      job.moments.clear();
      job.values.clear();
      job.corrections.clear();
      job.bins.clear();
      all.push_back(&job);
    }
    try {
      on_own_thread(ordinal_, [&] {
        if (!run_beside_others(all, signals)) run_alone(all, signals);
      });
    } catch (const Stopped&) {
      return false;
    }
    return true;
  }

  Ceilings measure_ceilings(size_t table_bytes) override {
    return on_own_thread(ordinal_, [&] {
      JobSignals signals;
      Queue queue(size_);
      queue.serve(signals);
      return gpu::measure_ceilings(queue, resident_threads_, table_bytes);
    });
  }

 private:
  struct OwnedStream {
    std::mutex in_use;
    Workspace workspace;
  };

  /// All that lives on the card.
  struct Held {
    explicit Held(GpuSize size) : streams{{{{}, Workspace(size)}, {{}, Workspace(size)}}} {}

    SpaceCache spaces;
    std::array<OwnedStream, kStreams> streams;
  };

  void open(double most_bytes) {
    auto held = std::make_unique<Held>(size_);
    JobSignals signals;
    Queue& queue = held->streams[0].workspace.queue;
    queue.serve(signals);
    // Fails here, not in the middle of a run, if the module has no code for this card.
    queue.launch(hello_kernel, {dim3(1), 1}, 0);
    queue.wait();
    size_t free = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "query free memory");
    budget_ = size_t(std::min(double(free) / 2, most_bytes) / kStreams);
    held_ = std::move(held);
  }

  /// False if the card has less memory than it had when the budget was set.
  bool run_beside_others(std::span<Job*> jobs, JobSignals& signals) {
    const std::shared_lock sharing(memory_);
    std::unique_lock first(held_->streams[0].in_use, std::try_to_lock);
    std::unique_lock second(held_->streams[1].in_use, std::defer_lock);
    if (!first) second.lock();
    try {
      run_waves(jobs, held_->streams[first ? 0 : 1].workspace, signals, false);
      return true;
    } catch (const OutOfMemory&) {
      return false;
    }
  }

  void run_alone(std::span<Job*> jobs, JobSignals& signals) {
    const std::unique_lock alone(memory_);
    for (OwnedStream& stream : held_->streams) stream.workspace.release();
    run_waves(jobs, held_->streams[0].workspace, signals, true);
  }

  /// Runs the jobs that are not done yet.
  void run_waves(std::span<Job*> jobs, Workspace& workspace, JobSignals& signals, bool alone) {
    workspace.queue.serve(signals);
    std::map<std::pair<ModelKind, bool>, std::vector<Job*>> waves;
    try {
      for (Job*& job : jobs) {
        if (job->is_done()) continue;
        const Problem& problem = *job->problem;
        if (!has_stepper_for(problem)) run_shrinking({&job, 1}, workspace, alone);
        if (!job->is_done())
          waves[{problem.space->model, problem.precision == Precision::kDouble}].push_back(job);
      }
      for (auto& [kind, wave] : waves) run_shrinking(wave, workspace, alone);
    } catch (const Stopped&) {
      workspace.queue.wait();
      throw;
    }
  }

  void run_shrinking(std::span<Job*> jobs, Workspace& workspace, bool alone) {
    const bool least = jobs.size() == 1 && jobs[0]->count <= u64(jobs[0]->problem->chunk);
    try {
      held_->spaces.keep_only(jobs);
      const size_t budget = least ? SIZE_MAX : budget_.load();
      if (!has_stepper_for(*jobs[0]->problem)) return run_definition(*jobs[0], budget_, workspace);
      const auto run = jobs[0]->problem->precision == Precision::kDouble ? run_wave<double> : run_wave<float>;
      return run(jobs, budget, held_->spaces, workspace);
    } catch (const OverBudget&) {
      // Split below.
    } catch (const OutOfMemory&) {
      if (!alone) throw;
      if (least) {
        throw RuntimeError(name_ +
                           " has too little free memory for one chunk of replicates; free some, lower twins, "
                           "or use --backend cpu");
      }
      budget_ =
          std::min(budget_.load(), has_stepper_for(*jobs[0]->problem) ? workspace.arenas.used() : SIZE_MAX) /
          2;
      workspace.release();
    }
    if (jobs.size() > 1) {
      run_shrinking(jobs.first(jobs.size() / 2), workspace, alone);
      return run_shrinking(jobs.subspan(jobs.size() / 2), workspace, alone);
    }
    std::array<Job, 2> halves = halves_of(*jobs[0]);
    for (Job& half : halves) {
      Job* address = &half;
      run_shrinking({&address, 1}, workspace, alone);
    }
    join(halves, *jobs[0]);
  }

  int ordinal_;
  std::string name_;
  GpuSize size_;
  int resident_threads_ = 0;
  std::atomic<size_t> budget_ = 0;  ///< For one wave.
  std::shared_mutex memory_;
  std::unique_ptr<Held> held_;
};

}  // namespace
}  // namespace twinsgd::gpu

extern "C" __attribute__((visibility("default"))) bool twinsgd_open_cuda_devices_7(
    const twinsgd::GpuRequest& request, twinsgd::Devices& devices, std::string& reason) {
  const std::vector<int>& wanted = request.wanted;
  int count = 0;  // Left unwritten when there is no driver.
  const cudaError_t status = cudaGetDeviceCount(&count);
  reason = status == cudaSuccess ? "no CUDA device is visible" : cudaGetErrorString(status);
  if (status == cudaErrorInsufficientDriver)
    reason += CUDART_VERSION >= 13000 ? "; CUDA 13 needs driver 580 or later"
                                      : "; CUDA 12 needs driver 525 or later";
  if (status != cudaSuccess) return false;
  std::vector<int> ordinals(count);
  std::iota(ordinals.begin(), ordinals.end(), 0);
  for (const int ordinal : wanted.empty() ? ordinals : wanted) {
    try {
      if (ordinal >= count) {
        throw twinsgd::RuntimeError("it is not among the " + std::to_string(count) +
                                    " visible, which count from 0");
      }
      devices.push_back(std::make_unique<twinsgd::gpu::CudaDevice>(ordinal, request));
    } catch (const std::exception& error) {
      reason = "device " + std::to_string(ordinal) + ": " + error.what();
      if (!wanted.empty()) return false;
    }
  }
  return !devices.empty();
}
