// The tuned stepper for a pool whose rows are too wide for the others, or whose twins are few: it draws rows
// for a ThreadGroup, and calls kernels/core/fused_step.hpp.
//
// A group holds a base and a bundle of its twins. Its threads share out the index draws, and pass them
// through shared memory.
#pragma once

#include "kernels/cuda/steppers/draws.cuh"
#include "kernels/cuda/steppers/thread_group.cuh"
#include "kernels/cuda/task.cuh"

namespace twinsgd::gpu {

inline constexpr int kMostLanes = 512;

/// `Plain` tells the compiler that Method::is_plain_sgd(), which frees the registers of a batch's sum.
template <class Model, class Sum, class Step, bool Plain = false, int Width = 8, int Twins = 1>
struct WideRowStep : Task {
  using Real = typename Sum::Real;
  static constexpr bool kMayFillBlock = Width == 8 && Twins == 1;
  static constexpr bool kMayAverage = !Plain && (Sum::kCarry || !kSingle<Real>);
  static constexpr int kMostThreads = kMayFillBlock ? kMostLanes : kThreads;
  using Group = ThreadGroup<Real, Width, Twins, kMayFillBlock>;

  StepperChoice choice;

  int block_threads() const { return choice.fills_block ? choice.lanes() : kThreads; }
  size_t shared_bytes() const { return block_threads() * (4 * sizeof(Draw) + sizeof(Real)); }

  TWINSGD_HD size_t threads(const DeviceJob<Real>& job, const Segment& segment) const {
    if (segment.length() == 0) return 0;
    return round_up<size_t>(size_t(job.replicates) * job.bundles * choice.lanes(), kWarp);
  }
  double cost(const DeviceJob<Real>&, const Segment& segment) const {
    return segment.length() * (200 + (6 + 8 * Step::kTwinSlots) * Width * (1 + Twins));
  }

  __device__ __forceinline__ void operator()(const DeviceJob<Real>& job, const Segment& segment,
                                             size_t thread) const {
    Group group(job, choice.lanes(), thread, reinterpret_cast<Real*>(shared_memory<Draw>() + 4 * blockDim.x));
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
    if (part >= kRuleState) return part - kRuleState < slots;
    if (part == kGradient) return !Plain;
    return (part < kAverage || kMayAverage) &&
           (Sum::kCarry || (part != kIterateCarry && part != kAverageCarry));
  }

  __device__ __forceinline__ void advance(const DeviceJob<Real>& job, const Segment& segment,
                                          Group& group) const {
    const Method method = job.view.method;
    const StepSizes sizes = job.view.step_sizes;
    const u32 batch = Plain ? 1 : method.batch;
    const Real per_draw = Plain ? 1 : Real(1) / Real(batch);
    DrawRun draws(shared_memory<Draw>(), min_of<u32>(choice.lanes(), kWarp));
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
        if (kMayAverage && method.averages()) update_averages<Sum>(group, method.average_weight<Real>(k));
        place = 0;
        ++k;
      }
    }
  }
};

}  // namespace twinsgd::gpu
