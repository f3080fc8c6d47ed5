// The tuned stepper for a pool whose rows are too wide for the others, or whose twins are few: it draws rows
// for a ThreadGroup, and calls kernels/core/fused_step.hpp.
//
// A group holds a base and a bundle of its twins. Its threads share out the index draws, and pass them
// through shared memory.
#pragma once

#include "kernels/cuda/steppers/draws.cuh"
#include "kernels/cuda/steppers/registers.cuh"
#include "kernels/cuda/task.cuh"

namespace twinsgd::gpu {

/// The Group of kernels/core/fused_step.hpp, in the registers of some neighbouring threads.
///
/// A thread holds Width coordinates, as quads interleaved with its neighbours' so that loads coalesce. Whole
/// warps take every branch that shuffles, so a group past the last repeats it and stores nothing.
/// With `FillsBlock` a group is wider than a warp, and has a block to itself so that it can sum across it.
template <class Real, int Width, int Twins, bool FillsBlock>
class ThreadGroup {
 public:
  using V = Real;
  using Vector = Real[Width];

  struct Replacement {
    Vector point;
    Real target;
  };

  Vector point = {}, curvature = {};
  Real target = 0, warp = 0;

  /// `exchange` is shared memory, with a number for each thread of the block.
  __device__ __forceinline__ ThreadGroup(const DeviceJob<Real>& job, u32 lanes, size_t thread, Real* exchange)
      : job_(job),
        exchange_(exchange),
        lanes_(lanes),
        lane_(u32(thread) % lanes),
        active_(thread / lanes < size_t(job.replicates) * job.bundles),
        number_(active_ ? u32(thread / lanes) : job.replicates * job.bundles - 1) {
    load(job.curvature, curvature);
    bool moved = FillsBlock && exists(0);
    TWINSGD_UNROLL
    for (int t = 0; t < Twins; ++t) {
      slots_[t] = exists(t) ? record(t).slot : kNoSlot;
      // In a wider group, another warp may already be adding to the mass.
      if (!FillsBlock && exists(t)) moved |= record(t).mass != 0;
    }
    twins_moved_ = any(moved);
  }

  __device__ __forceinline__ u32 replicate() const { return number_ / job_.bundles; }
  __device__ __forceinline__ void load(const Real* row, Vector& out) const { held().load(row, out); }

  /// Moves one Part of each trajectory from memory, or back, if the job has it.
  __device__ __forceinline__ void load_part(int part, bool of_base) {
    TWINSGD_UNROLL
    for (int i = of_base ? 0 : 1; i <= Twins; ++i) {
      if (const Real* row = row_of(i, part)) load(row, state_[i][part]);
    }
  }
  __device__ __forceinline__ void store_part(int part, bool of_base) const {
    TWINSGD_UNROLL
    for (int i = of_base ? 0 : 1; i <= Twins; ++i) {
      Real* row = row_of(i, part);
      if (active_ && row != nullptr) held().store(state_[i][part], row);
    }
  }

  /// Takes note of the slot of draw `at`.
  __device__ __forceinline__ void draw(u64 at, u32 slot) {
    slot_ = slot;
    bool hits = false;
    TWINSGD_UNROLL
    for (int t = 0; t < Twins; ++t) hits |= hit(t);
    warp_is_hit_ = __any_sync(kWholeWarp, hits) != 0;
    if (!warp_is_hit_) return;
    twins_moved_ = true;
    TWINSGD_UNROLL
    for (int t = 0; t < Twins; ++t) {
      if (hit(t) && active_ && lane_ == 0) job_.view.sampler.record_hit(record(t), at);
    }
  }

  // The rest is what fused_step.hpp asks for.

  static constexpr __device__ int size() { return Width; }
  static constexpr __device__ int twin_count() { return Twins; }
  /// Until one of the warp's twins is hit they are all zero, and are skipped.
  __device__ __forceinline__ bool has_twin(int) const { return twins_moved_; }
  __device__ __forceinline__ auto& trajectory(int i) { return state_[i]; }
  __device__ __forceinline__ auto& base() { return state_[0]; }
  __device__ __forceinline__ auto& twin(int t) { return state_[t + 1]; }
  __device__ __forceinline__ bool hit(int t) const { return slot_ == slots_[t]; }
  __device__ __forceinline__ bool any(bool condition) const {
    return warp_is_hit_ && __any_sync(kWholeWarp, condition) != 0;
  }

  __device__ __forceinline__ Replacement replacement(int t) const {
    Replacement other{};
    if (!hit(t)) return other;
    const u32 row = record(t).replacement;
    load(job_.pool + size_t(row) * job_.stride, other.point);
    other.target = job_.targets[row];
    return other;
  }

  /// Summed in a fixed tree, so that every thread gets the same bits.
  __device__ __forceinline__ Real dot(const Vector& a, const Vector& b) const {
    Real sum = partial_dot(a, b);
    TWINSGD_NO_UNROLL
    for (u32 distance = min_of<u32>(lanes_, kWarp) / 2; distance > 0; distance /= 2)
      sum += __shfl_xor_sync(kWholeWarp, sum, int(distance));
    if constexpr (FillsBlock) {
      if (lane_ % kWarp == 0) exchange_[lane_ / kWarp] = sum;
      __syncthreads();
      sum = 0;
      TWINSGD_NO_UNROLL
      for (u32 i = 0; i < lanes_ / kWarp; ++i) sum += exchange_[i];
      __syncthreads();
    }
    return sum;
  }

  __device__ __forceinline__ void apply(RuleMap which, Vector& vector) const {
    held().scale(vector, job_.diagonal_maps[which]);
  }

 private:
  __device__ __forceinline__ Coordinates<Width> held() const { return {4 * lane_, 4 * lanes_}; }
  __device__ __forceinline__ u32 twin_number(int t) const { return number_ % job_.bundles * Twins + t; }
  __device__ __forceinline__ bool exists(int t) const {
    return twin_number(t) < u32(job_.view.sampler.twins);
  }
  __device__ __forceinline__ Twin& record(int t) const {
    return job_.twins[job_.twin_at(replicate(), twin_number(t))];
  }

  /// Null if there is no such trajectory or part.
  __device__ __forceinline__ Real* row_of(int i, int part) const {
    Real* all = i == 0 ? job_.base_parts[part] : job_.twin_parts[part];
    if (all == nullptr || (i > 0 && !exists(i - 1))) return nullptr;
    return all + (i == 0 ? number_ : job_.twin_at(replicate(), twin_number(i - 1))) * job_.stride;
  }

  const DeviceJob<Real>& job_;
  Real* const exchange_;
  const u32 lanes_, lane_;
  const bool active_;
  const u32 number_;  ///< Of the group: [replicate][bundle].
  bool twins_moved_ = false, warp_is_hit_ = true;
  u32 slot_ = 0;
  u32 slots_[Twins] = {};
  Vector state_[1 + Twins][kParts] = {};
};

inline constexpr int kMostLanes = 512;

/// `Plain` tells the compiler that Method::is_plain_sgd(), which frees the registers of a batch's sum.
template <class Model, class Sum, class Step, bool Plain = false, int Width = 8, int Twins = 1>
struct WideRowStep : Task {
  using Real = typename Sum::Real;
  /// stepper_of() leaves this shape only to groups that are wider than a warp.
  static constexpr bool kFillsBlock = Width == 8 && Twins == 1;
  static constexpr int kMostThreads = kFillsBlock ? kMostLanes : kThreads;
  using Group = ThreadGroup<Real, Width, Twins, kFillsBlock>;

  int lanes;

  int block_threads() const { return kFillsBlock ? lanes : kThreads; }
  size_t shared_bytes() const { return block_threads() * (4 * sizeof(Draw) + sizeof(Real)); }

  TWINSGD_HD size_t threads(const DeviceJob<Real>& job, const Segment& segment) const {
    if (segment.length() == 0) return 0;
    return round_up<size_t>(size_t(job.replicates) * job.bundles * lanes, kWarp);
  }
  double cost(const DeviceJob<Real>&, const Segment& segment) const {
    return segment.length() * (200 + (6 + 8 * Step::kTwinSlots) * Width * (1 + Twins));
  }

  __device__ __forceinline__ void operator()(const DeviceJob<Real>& job, const Segment& segment,
                                             size_t thread) const {
    Group group(job, lanes, thread, reinterpret_cast<Real*>(shared_memory<Draw>() + 4 * blockDim.x));
    TWINSGD_UNROLL
    for (int part = 0; part < kParts; ++part) {
      if (holds(part, Step::kTwinSlots)) group.load_part(part, holds(part, Step::kSlots));
    }
    advance(job, segment, group);
    TWINSGD_UNROLL
    for (int part = 0; part < kParts; ++part) {
      if (holds(part, Step::kTwinSlots)) group.store_part(part, holds(part, Step::kSlots));
    }
  }

 private:
  static_assert(Step::kSlots <= Step::kTwinSlots);

  static constexpr __device__ bool holds(int part, int slots) {
    return may_have_part<Sum>(part, slots) && (!Plain || part < kAverage);
  }

  __device__ __forceinline__ void advance(const DeviceJob<Real>& job, const Segment& segment,
                                          Group& group) const {
    const Method method = job.view.method;
    const StepSizes sizes = job.view.step_sizes;
    const u32 batch = Plain ? 1 : method.batch;
    const Real per_draw = Plain ? 1 : Real(1) / Real(batch);
    DrawRun draws(shared_memory<Draw>(), min_of<u32>(lanes, kWarp));
    const Real* const pool = job.pool;
    const Real* const targets = job.targets;
    const u32 stride = job.stride;
    u64 k = segment.begin / batch;
    u32 place = segment.begin % batch;
    Real eta = Real(sizes.first);

    for (u64 first = segment.begin - segment.begin % 4; first < segment.end; first += draws.size()) {
      const u64 replicate = job.first + group.replicate();
      draws.make<Model>(job, replicate, first);
      const u32 stop = u32(min_of<u64>(draws.size(), segment.end - first));
      TWINSGD_NO_UNROLL
      for (u32 i = first < segment.begin ? u32(segment.begin - first) : 0; i < stop; ++i) {
        const Draw draw = draws[int(i)];
        group.target = targets[draw.point];
        group.load(pool + size_t(draw.point) * stride, group.point);
        group.draw(first + i, draw.slot);
        add_gradients<Model>(group);
        if (!Plain && ++place < batch) continue;
        if (k >= sizes.flat_until) eta = sizes.template at<Real>(k);
        take_step<Sum>(group, Step(method.rule_parameters, k), eta, per_draw);
        if (!Plain && kMayAverage<Sum> && method.averages())
          update_averages<Sum>(group, method.average_weight<Real>(k));
        place = 0;
        ++k;
      }
    }
  }
};

}  // namespace twinsgd::gpu
