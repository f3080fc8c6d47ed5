// The tuned stepper for plain SGD with many twins on a pool, in f32.
//
// A thread holds whole twins, up to 32 coordinates, so their margins need no shuffle and their links are
// worked out once. The base is spread over the group of threads, which stages its next rows in shared memory.
// Whole warps take every branch that shuffles, so a group past the last repeats it and stores nothing.
#pragma once

#include "kernels/cuda/steppers/draws.cuh"
#include "kernels/cuda/steppers/quick_link.cuh"
#include "kernels/cuda/steppers/registers.cuh"
#include "kernels/cuda/task.cuh"

namespace twinsgd::gpu {

/// `D` is the stride.
template <class Loss, int D>
class WholeTwinGroup {
  using Quick = QuickLink<Loss>;
  static constexpr int kWidth = TwinGroup(D).width;
  static constexpr int kLanes = TwinGroup(D).lanes;
  static constexpr int kTwins = TwinGroup(D).twins_per_thread;
  static constexpr int kStaged = 8;

 public:
  static constexpr int kGroup = TwinGroup(D).threads;

  struct alignas(16) Shared {
    float rows[kStaged][D];
    float targets[kStaged];
    float base[D];  ///< Written only for a hit.
    Draw draws[4 * kGroup];
  };

  __device__ __forceinline__ WholeTwinGroup(const DeviceJob<float>& job, u32 group, bool active)
      : job_(job), group_(group), active_(active), w_(*base_in(job.w + size_t(group) * D)) {
    TWINSGD_UNROLL
    for (int t = 0; t < kTwins; ++t) {
      if (!exists(t)) continue;
      slot_[t] = job.twins[twin_at(t)].slot;
      held().load(job.deltas + twin_at(t) * D, delta_[t]);
    }
  }

  __device__ __forceinline__ void advance(const Segment& segment) {
    const StepSizes& sizes = job_.view.step_sizes;
    const int length = int(segment.length());
    const int flat = int(min_of<u64>(length, sizes.flat_until - min_of(sizes.flat_until, segment.begin)));
    set_step(float(sizes.first));
    // Updates count from the segment's first. The draws and the stage may reach beyond the segment at either
    // end.
    for (int first = -int(segment.begin % 4), used = 0; first < length; first += kStaged) {
      if (used == 0) draw_ahead(segment.begin + first);
      stage_rows(used);
      const int stop = min_of(first + kStaged, length);
      TWINSGD_NO_UNROLL
      for (int k = max_of(first, 0); k < stop; ++k) {
        if (k >= flat) set_step(sizes.at<float>(segment.begin + k));
        step(shared().rows[k - first], shared().targets[k - first], shared().draws[used + k - first].slot,
             segment, k);
      }
      used = (used + kStaged) % (4 * kGroup);
    }
  }

  __device__ __forceinline__ void save() const {
    if (!active_) return;
    *base_in(job_.w + size_t(group_) * D) = w_;
    TWINSGD_UNROLL
    for (int t = 0; t < kTwins; ++t) {
      if (exists(t)) held().store(delta_[t], job_.deltas + twin_at(t) * D);
    }
  }

 private:
  static constexpr int kOfBase = D / kGroup;
  /// This thread's coordinates of the base.
  struct alignas(4 * kOfBase) BasePart {
    float at[kOfBase];
  };

  /// A gradient is a multiple of the row, plus the ridge. These are the multiples, times -eta.
  struct Gains {
    float base;
    float twins[kTwins];
    float replacements[kTwins];  ///< Of the row that a twin sees instead, at a hit.
  };

  static __device__ __forceinline__ u32 rank() { return threadIdx.x % kGroup; }
  static __device__ __forceinline__ Shared& shared() { return shared_memory<Shared>()[threadIdx.x / kGroup]; }
  /// Threads that share a twin take quads in turn, so that their reads fall in different banks.
  static __device__ __forceinline__ u32 coordinate(int j) { return j * kLanes + 4 * (rank() % kLanes); }
  static __device__ __forceinline__ Coordinates<kWidth> held() { return {coordinate(0), 4 * kLanes}; }
  static __device__ __forceinline__ BasePart* base_in(float* row) {
    return reinterpret_cast<BasePart*>(row) + rank();
  }
  static __device__ __forceinline__ BasePart base_of(const float* row) {
    return reinterpret_cast<const BasePart*>(row)[rank()];
  }

  __device__ __forceinline__ u32 twin_number(int t) const {
    return (group_ % job_.bundles * kGroup + rank()) / kLanes * kTwins + t;
  }
  __device__ __forceinline__ bool exists(int t) const {
    return twin_number(t) < u32(job_.view.sampler.twins);
  }
  __device__ __forceinline__ size_t twin_at(int t) const {
    return job_.twin_at(group_ / job_.bundles, twin_number(t));
  }
  __device__ __forceinline__ const float* replacement(int t) const {
    return job_.pool + size_t(job_.twins[twin_at(t)].replacement) * D;
  }

  /// Gives `Threads` neighbours their total, summed in a fixed tree.
  template <int Threads>
  static __device__ __forceinline__ float total(float value) {
    TWINSGD_UNROLL
    for (int distance = Threads / 2; distance > 0; distance /= 2)
      value += __shfl_xor_sync(kWholeWarp, value, distance);
    return value;
  }

  __device__ __forceinline__ void set_step(float eta) {
    eta_ = eta;
    held().load(job_.curvature, shrink_);
    base_shrink_ = base_of(job_.curvature);
    TWINSGD_UNROLL
    for (int j = 0; j < kWidth; ++j) shrink_[j] = mul_add(shrink_[j], -eta, 0.0F);
    TWINSGD_UNROLL
    for (int j = 0; j < kOfBase; ++j) base_shrink_.at[j] = mul_add(base_shrink_.at[j], -eta, 0.0F);
  }

  __device__ __forceinline__ void draw_ahead(u64 first) const {
    const Sampler& sampler = job_.view.sampler;
    const u64 replicate = job_.first + group_ / job_.bundles;
    const Quad<u32> slots = four_slots(sampler, replicate, first + 4 * rank());
    Draw* entries = shared().draws + 4 * rank();
    __syncwarp();
    TWINSGD_UNROLL
    for (int i = 0; i < 4; ++i) entries[i].slot = slots.at[i];
    TWINSGD_NO_UNROLL
    for (int i = 0; i < 4; ++i) entries[i].point = sampler.row_at(replicate, entries[i].slot);
  }

  __device__ __forceinline__ void stage_rows(int used) const {
    constexpr u32 kQuads = D / 4;
    constexpr u32 kRowsAtOnce = kGroup / kQuads;
    const u32 row = rank() / kQuads;
    const u32 j = 4 * (rank() % kQuads);
    const float* pool = job_.pool;
    __syncwarp();
    // Every load comes before any store, so that their waits for memory overlap.
    Quad<float> quads[kStaged / kRowsAtOnce];
    TWINSGD_UNROLL
    for (u32 i = 0; i < kStaged; i += kRowsAtOnce)
      quads[i / kRowsAtOnce] = Quad<float>::load(pool + size_t(shared().draws[used + i + row].point) * D + j);
    if (rank() < kStaged) shared().targets[rank()] = job_.targets[shared().draws[used + rank()].point];
    TWINSGD_UNROLL
    for (u32 i = 0; i < kStaged; i += kRowsAtOnce) quads[i / kRowsAtOnce].store(shared().rows[i + row] + j);
    __syncwarp();
  }

  __device__ __forceinline__ void step(const float* row, float target, u32 slot, const Segment& segment,
                                       int k) {
    float z[kWidth];
    held().load(row, z);
    const BasePart base_z = base_of(row);

    const auto link = Quick::link(total<kGroup>(partial_dot(base_z.at, w_.at)), target);
    Gains gains{eta_ * link.residual, {}, {}};
    float shifts[kTwins];
    bool unusual = !Quick::covers(link);
    TWINSGD_UNROLL
    for (int t = 0; t < kTwins; ++t) {
      shifts[t] = total<kLanes>(partial_dot(z, delta_[t]));
      gains.twins[t] = Quick::residual_change(link, shifts[t], eta_);
      unusual |= slot == slot_[t];
    }
    if (__builtin_expect(__any_sync(kWholeWarp, unusual), 0) == 0) return update(z, base_z, gains);

    // The rest of the warp comes along, and gets the bits that it would have got above.
    TWINSGD_UNROLL
    for (int t = 0; t < kTwins; ++t) {
      if (!Quick::covers(link)) gains.twins[t] = eta_ * Loss::residual_change(link, shifts[t]);
    }
    find_hit_gains(slot, gains);
    held().load(row, z);
    update(z, base_z, gains);
    add_replacements(slot, gains, segment.begin + k);
  }

  /// A twin that is hit does not take the base's step on this row, and takes its own on the replacement.
  __device__ __forceinline__ void find_hit_gains(u32 slot, Gains& gains) const {
    __syncwarp();
    *base_in(shared().base) = w_;
    __syncwarp();
    TWINSGD_UNROLL
    for (int t = 0; t < kTwins; ++t) {
      float margin = 0;
      if (slot == slot_[t]) {
        const float* other = replacement(t);
        TWINSGD_UNROLL
        for (int j = 0; j < kWidth; j += 4) {
          const auto z = Quad<float>::load(other + coordinate(j));
          const auto w = Quad<float>::load(shared().base + coordinate(j));
          TWINSGD_UNROLL
          for (int i = 0; i < 4; ++i) margin = mul_add(z.at[i], w.at[i] + delta_[t][j + i], margin);
        }
      }
      margin = total<kLanes>(margin);
      if (slot != slot_[t]) continue;
      gains.twins[t] = -gains.base;
      gains.replacements[t] =
          eta_ * Quick::link(margin, job_.targets[job_.twins[twin_at(t)].replacement]).residual;
    }
  }

  __device__ __forceinline__ void update(const float (&z)[kWidth], const BasePart& base_z,
                                         const Gains& gains) {
    TWINSGD_UNROLL
    for (int t = 0; t < kTwins; ++t) {
      TWINSGD_UNROLL
      for (int j = 0; j < kWidth; ++j)
        delta_[t][j] = fused_sgd_step(delta_[t][j], delta_[t][j], z[j], -shrink_[j], gains.twins[t]);
    }
    TWINSGD_UNROLL
    for (int j = 0; j < kOfBase; ++j)
      w_.at[j] = fused_sgd_step(w_.at[j], w_.at[j], base_z.at[j], -base_shrink_.at[j], gains.base);
  }

  __device__ __forceinline__ void add_replacements(u32 slot, const Gains& gains, u64 k) {
    TWINSGD_UNROLL
    for (int t = 0; t < kTwins; ++t) {
      if (slot != slot_[t]) continue;
      float other[kWidth];
      held().load(replacement(t), other);
      TWINSGD_UNROLL
      for (int j = 0; j < kWidth; ++j) delta_[t][j] = mul_add(gains.replacements[t], other[j], delta_[t][j]);
      if (active_ && rank() % kLanes == 0) job_.view.sampler.record_hit(job_.twins[twin_at(t)], k);
    }
  }

  const DeviceJob<float>& job_;
  const u32 group_;
  const bool active_;
  float eta_ = 0;
  BasePart w_;
  /// Minus the ridge's rates, since PTX would spend an instruction on each sign in each update.
  BasePart base_shrink_{};
  float shrink_[kWidth] = {};
  float delta_[kTwins][kWidth] = {};
  u32 slot_[2] = {kNoSlot, kNoSlot};
};

template <class Loss, int D>
struct WholeTwinStep : Task {
  using Group = WholeTwinGroup<Loss, D>;
  static constexpr int kLeastBlocks = D <= 16 ? 4 : 3;

  size_t shared_bytes() const { return kThreads / Group::kGroup * sizeof(typename Group::Shared); }

  TWINSGD_HD size_t threads(const DeviceJob<float>& job, const Segment& segment) const {
    return segment.length() == 0
               ? 0
               : round_up<size_t>(size_t(job.replicates) * job.bundles * Group::kGroup, kWarp);
  }
  double cost(const DeviceJob<float>&, const Segment& segment) const { return 250.0 * segment.length(); }

  __device__ __forceinline__ void operator()(const DeviceJob<float>& job, const Segment& segment,
                                             size_t thread) const {
    const size_t groups = size_t(job.replicates) * job.bundles;
    Group group(job, u32(min_of(thread / Group::kGroup, groups - 1)), thread / Group::kGroup < groups);
    group.advance(segment);
    group.save();
  }
};

}  // namespace twinsgd::gpu
