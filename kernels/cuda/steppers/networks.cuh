// Steps networks. A narrow one stays in a block's shared memory for a whole pass. A wide one takes a launch
// for each part of an update, and cuBLAS for its products.
#pragma once

#include <bit>
#include "kernels/core/network_passes.hpp"
#include "kernels/core/operations.hpp"
#include "kernels/cuda/queue.cuh"

namespace twinsgd::gpu {

inline constexpr u32 kNetworkPad = 4, kNetworkThreads = 64, kItemsInABlock = 16 * kThreads;

/// The points that fit a block's shared memory beside the parameters; 0 if those are too few to gain.
inline u32 fused_block(const DenseNetwork& network, u32 points, size_t number_bytes) {
  constexpr size_t kSharedBytes = 48 << 10, kFewest = 16, kMost = 64;
  const NetworkLayout one(network, kNetworkPad, 1);
  const size_t room = kSharedBytes / number_bytes;
  const size_t fitting =
      (room - std::min<size_t>(room, 2 * size_t(one.parameters))) / one.size_of_point() / 4 * 4;
  return fitting < std::min<size_t>(kFewest, points) ? 0 : even_block(points, u32(std::min(fitting, kMost)));
}

/// Several threads share a long row.
struct LoadPoints {
  static constexpr u32 kNumbersEach = 64;

  const NetworkPass* pass;
  NetworkLayout::Matrix values;
  u32 first, count;

  TWINSGD_HD u32 parts() const { return ceil_div(values.stride, kNumbersEach); }
  TWINSGD_HD u32 threads() const { return round_up(count, kNetworkPad) * parts(); }

  template <class Real>
  __device__ void operator()(const RunMemory<Real>& run, u32 i) const {
    const u32 point = i / parts();
    const u32 row = point < count ? RunPoints(*pass, run.replicate, run.run)[first + point] : pass->blank_row;
    const Real* from = static_cast<const Real*>(pass->table) + size_t(row) * values.stride;
    Real* to = row_of(run, values, point);
    TWINSGD_NO_UNROLL
    for (u32 j = 4 * (i - point * parts()); j < values.stride; j += 4 * parts())
      Quad<Real>::load(from + j).store(to + j);
  }
};

struct StoreResults {
  batched::View out;
  NetworkLayout::Matrix outputs;
  u32 first;

  template <class Real>
  __device__ void operator()(const RunMemory<Real>& run, u32 point) const {
    out[{{run.replicate, 0, 0, first + point}}] = *row_of(run, outputs, point);
  }
};

/// Between a run's state and its scratch.
struct CopyParameters {
  u32 parameters;
  bool into_scratch;

  template <class Real>
  __device__ void operator()(const RunMemory<Real>& run, u32 quad) const {
    Real *own = run.kept - parameters + 4 * quad, *copy = run.scratch + 4 * quad;
    into_scratch ? Quad<Real>::load(own).store(copy) : Quad<Real>::load(copy).store(own);
  }
};

template <class Real>
class BlockTeam {
 public:
  using V = Real;
  static constexpr u32 kPad = kNetworkPad;
  static constexpr bool kFusesRelu = false;

  __device__ BlockTeam(const NetworkPass& pass, const NetworkLayout& at, const RunMemory<Real>& run)
      : pass_(pass), at_(at), run_(run) {}

  __device__ double eta(u32 update) const { return pass_.etas[update]; }

  template <class Task>
  __device__ __forceinline__ void each(u32 count, const Task& task) const {
    TWINSGD_NO_UNROLL
    for (u32 i = threadIdx.x; i < count; i += kNetworkThreads) task(run_, i);
    __syncthreads();
  }

  /// Four parameters at a time, as a tiny run in registers.
  template <class Step>
  __device__ __forceinline__ void each(u32 count, ApplyRule<Real, Step> rule) const {
    constexpr u32 kKept = 1 + Step::kSlots;
    rule.parameters = 4;
    each(count / 4, [&](const RunMemory<Real>& run, u32 quad) {
      Real *x = run.scratch + 4 * quad, *state = run.kept + 4 * quad;
      Quad<Real> scratch[2] = {Quad<Real>::load(x), Quad<Real>::load(x + count)}, kept[kKept];
      TWINSGD_UNROLL
      for (u32 i = 0; i < kKept; ++i) kept[i] = Quad<Real>::load(state + i * count);
      TWINSGD_UNROLL
      for (u32 i = 0; i < 4; ++i) rule({reinterpret_cast<Real*>(scratch), reinterpret_cast<Real*>(kept)}, i);
      scratch[0].store(x);
      TWINSGD_UNROLL
      for (u32 i = 0; i < kKept; ++i) kept[i].store(state + i * count);
    });
  }

  __device__ __forceinline__ void load_points(u32 first, u32 count) const {
    const LoadPoints task{&pass_, at_.values[0], first, count};
    each(task.threads(), task);
  }
  __device__ __forceinline__ void store_results(u32 first, u32 count) const {
    each(count, StoreResults{pass_.out, at_.values[at_.depth], first});
  }

  /// A thread takes 4 x 4 entries, and four steps of the depth at a time, so that every load is of four
  /// numbers. Tiles reach into the padding, whose products are zero.
  __device__ __forceinline__ void multiply(const LayerProduct& product) const {
    const u32 down = ceil_div(product.rows, 4U), across = ceil_div(product.columns, 4U);
    TWINSGD_NO_UNROLL
    for (u32 tile = threadIdx.x; tile < down * across; tile += kNetworkThreads) {
      TileFactor left(run_.scratch, product.left, tile / across, down),
          right(run_.scratch, product.right, tile % across, across);
      const auto out = [&](u32 i, u32 j) {
        return row_of(run_, product.out, left.index(i)) + right.index(j);
      };
      Quad<Real> sums[4] = {};
      // Only gradients add, and their columns are neighbours.
      if (product.adds) {
        TWINSGD_UNROLL
        for (u32 i = 0; i < 4; ++i) sums[i] = Quad<Real>::load(out(i, 0));
      }
      TWINSGD_NO_UNROLL
      for (u32 k = 0; k < product.depth; k += 4) {
        left.load_next();
        right.load_next();
        TWINSGD_UNROLL
        for (u32 n = 0; n < 64; ++n) {
          Real& sum = sums[n % 16 / 4].at[n % 4];
          sum = mul_add(left.at(n % 16 / 4, n / 16), right.at(n % 4, n / 16), sum);
        }
      }
      TWINSGD_UNROLL
      for (u32 i = 0; i < 4; ++i) {
        TWINSGD_UNROLL
        for (u32 j = 0; j < 4; ++j) {
          if (product.right.along_rows) *out(i, j) = sums[i].at[j];
          // A point's target lies in the padding of its inputs.
          if (right.index(j) >= product.columns) sums[i].at[j] = 0;
        }
        if (!product.right.along_rows) sums[i].store(out(i, 0));
      }
    }
    __syncthreads();
  }

 private:
  /// Four of a factor's rows or columns. Rows are spread out, so that neighbouring threads meet different
  /// banks.
  class TileFactor {
   public:
    __device__ __forceinline__ TileFactor(const Real* scratch, const LayerProduct::Factor& factor, u32 tile,
                                          u32 tiles)
        : along_rows_(factor.along_rows),
          first_(along_rows_ ? tile : 4 * tile),
          spacing_(along_rows_ ? tiles : 1),
          step_(spacing_ * factor.matrix.stride),
          next_(scratch + (factor.matrix.first + (along_rows_ ? tile * factor.matrix.stride : first_))) {}

    __device__ __forceinline__ u32 index(u32 i) const { return first_ + i * spacing_; }
    __device__ __forceinline__ Real at(u32 i, u32 k) const {
      return along_rows_ ? quads_[i].at[k] : quads_[k].at[i];
    }
    __device__ __forceinline__ void load_next() {
      TWINSGD_UNROLL
      for (u32 i = 0; i < 4; ++i) quads_[i] = Quad<Real>::load(next_ + i * step_);
      next_ += along_rows_ ? 4 : 4 * step_;
    }

   private:
    const bool along_rows_;
    const u32 first_, spacing_, step_;
    const Real* next_;
    Quad<Real> quads_[4];
  };

  const NetworkPass& pass_;
  const NetworkLayout& at_;
  const RunMemory<Real> run_;
};

/// What the kernels read of a pass. It lies in the card's memory, where any thread can index it.
struct PlacedPass {
  NetworkPass pass;
  NetworkLayout at;
};

template <class Real>
__device__ RunMemory<Real> memory_of(const NetworkPass& pass, u32 number, Real* scratch) {
  const u32 runs = pass.shape[batched::kRuns];
  return {scratch, pass.state.of<Real>(number / runs, number % runs) + pass.state.parameters, number / runs,
          number % runs};
}

template <class Real>
__global__ void __launch_bounds__(kNetworkThreads)
    fused_network_kernel(const PlacedPass* __restrict__ placed, u32 first) {
  const NetworkPass& pass = placed->pass;
  const NetworkLayout& at = placed->at;
  const RunMemory<Real> run = memory_of(pass, first + blockIdx.x, shared_memory<Real>());
  if (!pass.takes(run.replicate, run.run)) return;
  TWINSGD_NO_UNROLL
  for (u32 j = at.parameters + 4 * threadIdx.x; j < at.size; j += 4 * kNetworkThreads)
    Quad<Real>{}.store(run.scratch + j);
  BlockTeam<Real> team(pass, at, run);
  team.each(at.parameters / 4, CopyParameters{at.parameters, true});
  run_pass(team, pass, at);
  if (pass.kind == NetworkPass::kTrain) team.each(at.parameters / 4, CopyParameters{at.parameters, false});
}

/// The grid has a row of blocks for each run.
template <class Real, class Task>
__global__ void __launch_bounds__(kThreads)
    wide_network_kernel(const PlacedPass* __restrict__ placed, Real* scratch, u32 count, const Task task) {
  const RunMemory<Real> run =
      memory_of(placed->pass, blockIdx.x, scratch + size_t(blockIdx.x) * placed->at.size);
  if (!placed->pass.takes(run.replicate, run.run)) return;
  TWINSGD_NO_UNROLL
  for (u32 i = blockIdx.y * kItemsInABlock + threadIdx.x;
       i < min_of(count, (blockIdx.y + 1) * kItemsInABlock); i += kThreads)
    task(run, i);
}

/// cuBLAS gives equal bits only for equal shapes. So each call takes one tile of replicates, whose place
/// depends only on their numbers, with zeros for those that the job lacks.
template <class Real>
class WideTeam {
 public:
  using V = Real;
  static constexpr u32 kPad = kNetworkPad;
  static constexpr bool kFusesRelu = false;

  WideTeam(const PlacedPass& on_host, const PlacedPass* placed, batched::Operations& operations, Queue& queue)
      : pass_(on_host.pass),
        at_(on_host.at),
        placed_(placed),
        queue_(queue),
        runs_(pass_.shape[batched::kRuns]),
        tile_(runs_ * std::bit_floor(u32(std::clamp<size_t>(kNumbersInATile / runs_ / at_.size, 1,
                                                            kMostReplicatesInATile)))),
        lead_(u32(operations.first_replicate * runs_ % tile_)),
        padded_(round_up(lead_ + u32(pass_.shape.count()), tile_)),
        memory_(operations.allocate(sizeof(Real) * padded_ * at_.size)) {
    queue.clear(memory_.get(), sizeof(Real) * padded_ * at_.size);
  }

  void run() {
    each(at_.parameters / 4, CopyParameters{at_.parameters, true});
    run_pass(*this, pass_, at_);
    if (pass_.kind == NetworkPass::kTrain) each(at_.parameters / 4, CopyParameters{at_.parameters, false});
  }

  double eta(u32 update) const { return pass_.etas_on_host[update]; }

  template <class Task>
  void each(u32 count, const Task& task) const {
    queue_.launch(wide_network_kernel<Real, Task>,
                  {dim3(u32(pass_.shape.count()), ceil_div(count, kItemsInABlock))},
                  100.0 * count * double(pass_.shape.count()), placed_, scratch_of(lead_), count, task);
  }

  void load_points(u32 first, u32 count) const {
    const LoadPoints task{&placed_->pass, at_.values[0], first, count};
    each(task.threads(), task);
  }
  void store_results(u32 first, u32 count) const {
    each(count, StoreResults{pass_.out, at_.values[at_.depth], first});
  }

  void multiply(const LayerProduct& product) const {
    const auto& [left, right, out, rows, columns, depth, adds, relu] = product;
    for (u32 first = 0; first < padded_; first += tile_) {
      Real* scratch = scratch_of(first);
      queue_.multiply(StridedProducts<Real>{
          {scratch + left.matrix.first, scratch + right.matrix.first, scratch + out.first, rows, depth,
           columns, left.matrix.stride, right.matrix.stride, out.stride, right.along_rows, !left.along_rows},
          tile_,
          at_.size,
          adds});
    }
  }

 private:
  static constexpr size_t kNumbersInATile = 1 << 24, kMostReplicatesInATile = 64;

  Real* scratch_of(u32 run) const { return static_cast<Real*>(memory_.get()) + size_t(run) * at_.size; }

  const NetworkPass& pass_;
  const NetworkLayout& at_;
  const PlacedPass* placed_;
  Queue& queue_;
  const u32 runs_, tile_, lead_, padded_;
  const std::shared_ptr<void> memory_;
};

template <class Real>
void pass_through_networks(const NetworkPass& pass, batched::Operations& operations, Queue& queue) {
  constexpr u32 kMostWidePoints = 256;
  const u32 fused = fused_block(pass.network, pass.points_together(), sizeof(Real));
  const PlacedPass on_host{
      pass,
      {pass.network, kNetworkPad, fused > 0 ? fused : even_block(pass.points_together(), kMostWidePoints)}};
  const std::shared_ptr<const void> memory =
      operations.share({std::shared_ptr<void>(), &on_host}, sizeof on_host);
  const auto* placed = static_cast<const PlacedPass*>(memory.get());
  if (fused == 0) return WideTeam<Real>(on_host, placed, operations, queue).run();
  const double each =
      queue.cost_of<Real>() * 6.0 * on_host.at.parameters * pass.count * (1 + 10.0 / pass.points_together());
  queue.in_slices(pass.shape.count(), each * double(pass.shape.count()), [&](size_t first, size_t count) {
    queue.launch(fused_network_kernel<Real>, {dim3(count), kNetworkThreads, sizeof(Real) * on_host.at.size},
                 each * double(count), placed, u32(first));
  });
}

}  // namespace twinsgd::gpu
