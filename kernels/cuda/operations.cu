// The operations of kernels/core/operations.hpp, each as one launch over all of a job's runs.
#include "kernels/core/operations.hpp"
#include "kernels/cuda/factorisations.cuh"
#include "kernels/cuda/histograms.cuh"
#include "kernels/cuda/steppers/networks.cuh"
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

__global__ void __launch_bounds__(kThreads) reduce_kernel(const batched::Reduce reduce, WarpTeam team) {
  const size_t number = (size_t(blockIdx.x) * kThreads + threadIdx.x) / team.width;
  if (number >= reduce.shape.count()) return;
  const batched::Index place = reduce.shape.place(number);
  double total = 0;
  for (u32 j = team.rank(); j < reduce.length; j += team.width) {
    const double value = reduce.program(reduce.axis == batched::kRows ? place.with(batched::kRows, j)
                                                                      : place.with(batched::kColumns, j));
    total = !reduce.largest ? total + value : j == 0 || total < value ? value : total;
  }
  total = team.total(total);
  if (team.leads()) reduce.out[place] = total;
}

/// A thread works out Side x Side entries of a Product. Each is summed in the order of the depth.
template <u32 Side>
struct ProductTile {
  batched::Shape shape;  ///< In tiles.
  batched::Product product;

  __device__ void operator()(const batched::Index& tile) const {
    constexpr batched::Axis kRows = batched::kRows, kColumns = batched::kColumns;
    // The last tile of a row or a column reads what its neighbour does, and leaves that part to it.
    const u32 row = min_of(tile[kRows] * Side, product.shape[kRows] - Side);
    const u32 column = min_of(tile[kColumns] * Side, product.shape[kColumns] - Side);
    const double* left = &product.left[tile.with(kRows, row).with(kColumns, 0)];
    const double* right = &product.right[tile.with(kRows, 0).with(kColumns, column)];
    double sums[Side * Side] = {};
    TWINSGD_NO_UNROLL
    for (u32 k = 0; k < product.depth;
         ++k, left += product.left.steps[kColumns], right += product.right.steps[kRows]) {
      TWINSGD_UNROLL
      for (u32 n = 0; n < Side * Side; ++n)
        sums[n] = mul_add(left[n / Side * product.left.steps[kRows]],
                          right[n % Side * product.right.steps[kColumns]], sums[n]);
    }
    TWINSGD_UNROLL
    for (u32 n = 0; n < Side * Side; ++n) {
      const batched::Index at = tile.with(kRows, row + n / Side).with(kColumns, column + n % Side);
      if (at[kRows] >= tile[kRows] * Side && at[kColumns] >= tile[kColumns] * Side) product.out[at] = sums[n];
    }
  }
};

class GpuOperations : public batched::Operations {
 public:
  GpuOperations(size_t budget, Workspace& workspace)
      : budget_(budget),
        queue_(workspace.queue),
        pinned_(workspace.results),
        memory_(workspace.arrays),
        spare_(std::exchange(memory_, {})) {
    pinned_.reserve(kPinnedUnit);
  }

  void run(const batched::Operation& operation) override {
    std::visit([this](const auto& chosen) { launch(chosen); }, operation);
  }

  std::shared_ptr<const void> share(std::shared_ptr<const void> on_host, size_t bytes) override {
    std::shared_ptr<void> copy = allocate(bytes);
    // What fits is staged after the copies that may still be under way, so that the host need not wait.
    if (staged_ + bytes > pinned_.bytes()) {
      queue_.wait();
      queue_.upload_and_wait(copy.get(), on_host.get(), bytes, pinned_);
      staged_ = 0;
      return copy;
    }
    queue_.upload(copy.get(), std::memcpy(pinned_.as<char>() + staged_, on_host.get(), bytes), bytes);
    staged_ += bytes;
    return copy;
  }

  void download(void* on_host, const void* from, size_t bytes) override {
    queue_.download_and_wait(on_host, from, bytes, pinned_);
    staged_ = 0;
  }
  u64 replicates_at_once(size_t, size_t bytes_each) const override {
    return std::max<u64>(1, budget_ / bytes_each);
  }
  u32 product_tile(size_t rows, size_t multiply_adds) const override {
    return Tiling::for_blas(0, 1, rows, multiply_adds).width;
  }
  u32 network_padding() const override { return kNetworkPad; }
  void report_progress(u64 pair_steps) override { queue_.credit(pair_steps); }

 private:
  /// Allocating makes the card wait, and a job mostly needs the sizes that the last one did.
  void* new_memory(size_t bytes) override {
    if (auto kept = spare_.extract(bytes)) return memory_.insert(std::move(kept))->second.as<void>();
    spare_.clear();
    return memory_.emplace(bytes, DeviceMemory(bytes))->second.as<void>();
  }

  void launch(const MatrixProduct<double>& product) { queue_.multiply(product); }

  void launch(const NetworkPass& pass) {
    (pass.state.single ? pass_through_networks<float> : pass_through_networks<double>)(pass, *this, queue_);
  }
  void launch(const batched::CountValues& count) {
    count_values(count, queue_, pinned_);
    staged_ = 0;
  }

  void launch(const batched::Reduce& reduce) {
    // Neighbouring threads should read neighbouring columns.
    const WarpTeam team =
        WarpTeam::for_items(reduce.axis == batched::kColumns && !reduce.largest ? reduce.length : 1);
    queue_.launch(reduce_kernel, {dim3(ceil_div<size_t>(reduce.shape.count() * team.width, kThreads))},
                  kWorkPerNumber * double(reduce.shape.count()) * reduce.length, reduce, team);
  }

  void launch(const batched::Product& product) {
    constexpr u32 kSide = 4;
    const u32 rows = product.shape[batched::kRows], columns = product.shape[batched::kColumns];
    if (std::min(rows, columns) < kSide)
      return launch(ProductTile<1>{product.shape, product}, 6.0 * product.depth);
    launch(ProductTile<kSide>{product.shape.with(batched::kRows, ceil_div(rows, kSide))
                                  .with(batched::kColumns, ceil_div(columns, kSide)),
                              product},
           2.0 * kSide * kSide * product.depth);
  }

  void launch(const batched::Invert& invert) {
    const u32 size = invert.shape[batched::kRows];
    launch_by_matrix(invert_kernel, invert, size * size / 4, size * sizeof(double), 30);
  }
  void launch(const batched::Diagonalise& each) {
    launch_by_matrix(diagonalise_kernel, each, each.shape[batched::kRows] / 2, kThreads * sizeof(u32), 150);
  }

  template <class Kernel, class Operation>
  void launch_by_matrix(Kernel kernel, const Operation& operation, u32 useful_threads, size_t shared_bytes,
                        double work_per_cube) {
    const size_t matrices = size_t(operation.shape[batched::kReplicates]) * operation.shape[batched::kRuns];
    const double each = work_per_cube * std::pow(operation.shape[batched::kRows], 3);
    const int threads = std::clamp(round_up(int(useful_threads), kWarp), kWarp, kThreads);
    queue_.in_slices(matrices, each * double(matrices), [&](size_t first, size_t count) {
      queue_.launch(kernel, {dim3(count), threads, shared_bytes}, each * double(count), operation, first);
    });
  }

  template <class AtEachPlace>
  void launch(const AtEachPlace& operation, double work_each = kWorkPerNumber) {
    const size_t count = operation.shape.count();
    queue_.launch(each_place_kernel<AtEachPlace>,
                  {dim3(ceil_div<size_t>(count, kPlacesPerThread * kThreads))}, work_each * double(count),
                  operation);
  }

  const size_t budget_;
  Queue& queue_;
  PinnedMemory& pinned_;
  size_t staged_ = 0;
  std::multimap<size_t, DeviceMemory>& memory_;
  std::multimap<size_t, DeviceMemory> spare_;
};

}  // namespace

void run_definition(Job& job, size_t budget, Workspace& workspace) {
  workspace.arenas.state.release();
  GpuOperations operations(budget, workspace);
  job.problem->definition->run(job, operations);
}

}  // namespace twinsgd::gpu
