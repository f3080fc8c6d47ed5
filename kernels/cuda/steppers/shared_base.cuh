// The tuned stepper for momentum, batches, averages and adaptive rules, and for one twin under any rule.
//
// A group of threads holds one base and its twins in registers. It makes its draws a run at a time, and a
// warp works out the step sizes of its next 32 updates together, so neither is repeated by each thread.
#pragma once

#include "kernels/cuda/steppers/shared_base_gradients.cuh"
#include "kernels/cuda/task.cuh"

namespace twinsgd::gpu {

template <class Model, class Sum, class Step, int Width, int Twins>
struct SharedBaseStep : Task {
  using Real = typename Sum::Real;
  using Layout = GroupLayout<Width, Twins>;
  using Group = SharedBaseGroup<Sum, Step, Layout>;
  using Gradients = std::conditional_t<Model::kPool, PoolGradients<Model, Group>, QuadraticGradients<Group>>;

  /// Three blocks to a multiprocessor leave each thread 168 registers, which only these can live with.
  static constexpr int kLeastBlocks =
      std::is_same_v<Sum, PlainSum<float>> && Step::kTwinSlots <= Twins / 8 && Step::kRotationInvariant ? 3
                                                                                                        : 1;

  u32 lanes;
  bool with_twins;  ///< False where a hit scan moves them.

  struct Shared {
    UpdateFactors<Real> factors[kThreads];
    Draw draws[4 * kThreads];
    Quad<Real> quads[(Layout::kExchangeQuads + Gradients::kStagedQuads) * kThreads + 1];
  };
  size_t shared_bytes() const { return sizeof(Shared); }

  TWINSGD_HD size_t threads(const DeviceJob<Real>& job, const Segment& segment) const {
    if (segment.length() == 0 || job.source == Source::kNone) return 0;
    return round_up<size_t>(size_t(job.replicates) * job.bundles * Twins * lanes, kWarp);
  }
  double cost(const DeviceJob<Real>& job, const Segment& segment) const {
    const double update = (Width + Layout::kOfBase) * (4 + 9 * Step::kTwinSlots + (Sum::kCarry ? 9 : 0));
    return segment.length() *
           (150 + (Model::kPool ? 0 : 40 * Layout::kOfBase) + update / job.view.method.batch);
  }

  __device__ __forceinline__ void operator()(const DeviceJob<Real>& job, const Segment& segment,
                                             size_t thread) const {
    Shared& shared = *shared_memory<Shared>();
    const u32 batch = job.view.method.batch;
    u32 place = u32(segment.begin % batch);
    Group group(job, lanes, thread, with_twins, place > 0, shared.quads);
    Gradients gradients(group, shared.quads + Layout::kExchangeQuads * kThreads);
    UpdateStream updates(job, segment, shared.factors);
    DrawRun draws(shared.draws, min_of<u32>(Twins * lanes, kWarp));

    const u64 replicate = job.first + group.replicate();

    // Draws count from the segment's first. A run may reach beyond the segment at either end.
    const int length = int(segment.length());
    for (int first = -int(segment.begin % 4); first < length; first += draws.size()) {
      draws.make<Model>(job, replicate, segment.begin + first);
      const int stop = min_of(draws.size(), length - first);
      int i = max_of(-first, 0);
      gradients.fetch(draws, i, true);
      TWINSGD_NO_UNROLL
      while (i < stop) {
        gradients.add(draws, i, segment.begin + (first + i));
        // The next row is on its way during the update.
        if (++i < stop) gradients.fetch(draws, i, false);
        if (++place < batch) continue;
        place = 0;
        group.update(updates.next());
      }
    }
    group.save();
  }

 private:
  class UpdateStream {
   public:
    __device__ __forceinline__ UpdateStream(const DeviceJob<Real>& job, const Segment& segment,
                                            UpdateFactors<Real>* shared)
        : view_(job.view),
          of_warp_(shared + threadIdx.x / kWarp * kWarp),
          first_(segment.begin / view_.method.batch),
          last_((segment.end - 1) / view_.method.batch) {}

    __device__ __forceinline__ UpdateFactors<Real> next() {
      if (used_ == kWarp) {
        const u32 lane = threadIdx.x % kWarp;
        __syncwarp();
        of_warp_[lane] = Group::factors_at(view_, min_of(first_ + lane, last_));
        __syncwarp();
        first_ += kWarp;
        used_ = 0;
      }
      return of_warp_[used_++];
    }

   private:
    const ProblemView& view_;
    UpdateFactors<Real>* const of_warp_;
    u64 first_;
    const u64 last_;
    u32 used_ = kWarp;
  };
};

}  // namespace twinsgd::gpu
