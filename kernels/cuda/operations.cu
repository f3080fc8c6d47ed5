// The operations of kernels/core/operations.hpp, each as one launch over all of a job's runs.
#include "kernels/cuda/warp_team.cuh"
#include "kernels/cuda/wave.cuh"

namespace twinsgd::gpu {
namespace {

/// Roughly, the instructions that an operation takes for one number.
constexpr double kWorkPerNumber = 200;
constexpr u32 kPlacesPerThread = 4;

template <class AtEachPlace>
__global__ void __launch_bounds__(kThreads) each_place_kernel(const AtEachPlace operation) {
  const size_t first = size_t(blockIdx.x) * kPlacesPerThread * kThreads + threadIdx.x;
  const size_t end = min_of(operation.shape.count(), first + kPlacesPerThread * kThreads);
  TWINSGD_NO_UNROLL
  for (size_t i = first; i < end; i += kThreads) operation(operation.shape.place(i));
}

__global__ void __launch_bounds__(kThreads) sum_kernel(const batched::Sum sum, WarpTeam team) {
  const size_t number = (size_t(blockIdx.x) * kThreads + threadIdx.x) / team.width;
  if (number >= sum.shape.count()) return;
  const batched::Index place = sum.shape.place(number);
  const double total =
      team.sum(int(sum.length), [&](int j) { return sum.program(place.with(batched::kColumns, j)); });
  if (team.leads()) sum.out[place] = total;
}

class GpuOperations : public batched::Operations {
 public:
  GpuOperations(size_t budget, Workspace& workspace)
      : budget_(budget), queue_(workspace.queue), pinned_(workspace.results) {}

  void run(const batched::Operation& operation) override {
    std::visit([this](const auto& chosen) { launch(chosen); }, operation);
  }

  std::shared_ptr<const void> share(std::shared_ptr<const void> on_host, size_t bytes) override {
    // Constants are needed however few the replicates, so they are not charged to the budget.
    budget_ += std::min(bytes, SIZE_MAX - budget_);
    std::shared_ptr<void> copy = allocate(bytes);
    queue_.upload_and_wait(copy.get(), on_host.get(), bytes, pinned_);
    return copy;
  }

  void download(void* on_host, const void* from, size_t bytes) override {
    queue_.download_and_wait(on_host, from, bytes, pinned_);
  }
  u32 product_tile(size_t rows, size_t multiply_adds) const override {
    return Tiling::for_blas(0, 1, rows, multiply_adds).width;
  }
  void report_progress(u64 pair_steps) override { queue_.credit(pair_steps); }

 private:
  void* new_memory(size_t bytes) override {
    if (bytes > budget_) throw OverBudget();
    budget_ -= bytes;
    return memory_.emplace_back(bytes).as<void>();
  }

  void launch(const MatrixProduct<double>& product) { queue_.multiply(product); }

  void launch(const batched::Sum& sum) {
    const WarpTeam team = WarpTeam::for_items(sum.length);
    queue_.launch(sum_kernel, {dim3(ceil_div<size_t>(sum.shape.count() * team.width, kThreads))},
                  kWorkPerNumber * double(sum.shape.count()) * sum.length, sum, team);
  }

  template <class AtEachPlace>
  void launch(const AtEachPlace& operation) {
    const size_t count = operation.shape.count();
    queue_.launch(each_place_kernel<AtEachPlace>,
                  {dim3(ceil_div<size_t>(count, kPlacesPerThread * kThreads))},
                  kWorkPerNumber * double(count), operation);
  }

  size_t budget_;
  Queue& queue_;
  PinnedMemory& pinned_;
  std::vector<DeviceMemory> memory_;
};

}  // namespace

void run_definition(Job& job, size_t budget, Workspace& workspace) {
  workspace.arenas.state.release();
  GpuOperations operations(budget, workspace);
  job.problem->definition->run(job, operations);
}

}  // namespace twinsgd::gpu
