// The stepper for any problem: a group of threads holds a base and a bundle of twins in registers.
//
// A thread holds Width coordinates, as quads interleaved with its neighbours' so that loads coalesce.
// The group's threads share out the index draws and pass them through a tape in shared memory. Whole
// warps take every branch that shuffles, so a group past the last repeats it and stores nothing.
#pragma once

#include "kernels/cuda/steppers/draws.cuh"
#include "kernels/cuda/task.cuh"

namespace twinsgd::gpu {

inline constexpr int kMostLanes = 512;

template <class Model, class Update, int Width, int Twins, bool BlockWide>
class StepGroup {
  using Real = typename Update::Real;
  static constexpr int kHeld = std::max(Twins, 1);

 public:
  __device__ __forceinline__ StepGroup(const DeviceJob<Real>& job, u32 lanes, u32 lane, u32 r, u32 bundle,
                                       bool active)
      : job_(job),
        lanes_(lanes),
        lane_(lane),
        r_(r),
        bundle_(bundle),
        active_(active),
        shape_(Real(job.view.shape)) {
    load_state(job.w, job.w_carry, job.base_at(r, bundle), w_);
    bool moved = BlockWide;
    TWINSGD_UNROLL
    for (int t = 0; t < Twins; ++t) {
      slot_[t] = exists(t) ? job.twins[twin_at(t)].slot : kNoSlot;
      load_state(job.deltas, job.delta_carry, twin_at(t) * job.stride, delta_[t], exists(t));
      TWINSGD_UNROLL
      for (int j = 0; j < Width; ++j) moved |= delta_[t][j].value != 0;
    }
    awake_ = __any_sync(kWholeWarp, moved) != 0;
  }

  __device__ __forceinline__ void advance(u64 begin, u64 end) {
    const Schedule schedule = job_.view.schedule;
    const Stream sample = job_.view.sampler.sample_stream(job_.first + r_);
    const bool fresh = !Model::kPool && job_.source == Source::kFresh;
    const u32 stride = job_.stride;
    const Real* table = job_.pool;
    if (!Model::kPool && job_.points != nullptr) table = job_.points + size_t(r_) * job_.held_points * stride;
    const u32 sharers = min_of<u32>(lanes_, kWarp);
    const u32 spacing = kWarp / sharers;
    TapeEntry* tape =
        shared_memory<TapeEntry>() + threadIdx.x / kWarp * 4 * kWarp + threadIdx.x % kWarp / sharers;
    set_step(Real(schedule.eta));

    for (u64 first = begin - begin % 4; first < end; first += 4 * sharers) {
      __syncwarp();
      fill_tape(first + 4 * (lane_ % sharers), tape + 4 * (lane_ % sharers) * spacing, spacing);
      __syncwarp();
      const u32 stop = u32(min_of<u64>(4 * sharers, end - first));
      const bool decaying = first + stop > schedule.flat_until;
      for (u32 i = first < begin ? u32(begin - first) : 0; i < stop; ++i) {
        const TapeEntry entry = tape[i * spacing];
        if (decaying) set_step(schedule.template at<Real>(first + i));
        Real z[Width] = {};
        if (fresh) draw_point(sample, entry.slot, z);
        if (!fresh) load(table + size_t(entry.point) * stride, z);
        step(first + i, entry.slot, z);
      }
    }
  }

  __device__ __forceinline__ void save() const {
    if (!active_) return;
    store_state(job_.w, job_.w_carry, job_.base_at(r_, bundle_), w_);
    TWINSGD_UNROLL
    for (int t = 0; t < Twins; ++t) {
      if (exists(t)) store_state(job_.deltas, job_.delta_carry, twin_at(t) * job_.stride, delta_[t]);
    }
  }

 private:
  __device__ __forceinline__ bool exists(int t) const {
    return int(bundle_) * Twins + t < job_.view.sampler.twins;
  }
  __device__ __forceinline__ size_t twin_at(int t) const { return job_.twin_at(r_, bundle_ * Twins + t); }
  __device__ __forceinline__ u32 quad_of(int j) const { return j / 4 * lanes_ + lane_; }

  __device__ __forceinline__ void load(const Real* row, Real (&out)[Width]) const {
    TWINSGD_UNROLL
    for (int j = 0; j < Width; j += 4) {
      const auto quad = Quad<Real>::load(row + 4 * quad_of(j));
      TWINSGD_UNROLL
      for (int i = 0; i < 4; ++i) out[j + i] = quad.at[i];
    }
  }

  __device__ __forceinline__ void load_state(const Real* values, const Real* carries, size_t at,
                                             State<Real> (&state)[Width], bool present = true) const {
    Real value[Width] = {};
    Real carry[Width] = {};
    if (present) load(values + at, value);
    if (present && Update::kCarry) load(carries + at, carry);
    TWINSGD_UNROLL
    for (int j = 0; j < Width; ++j) state[j] = {value[j], carry[j]};
  }

  __device__ __forceinline__ void store_state(Real* values, Real* carries, size_t at,
                                              const State<Real> (&state)[Width]) const {
    TWINSGD_UNROLL
    for (int j = 0; j < Width; j += 4) {
      const State<Real>* s = state + j;
      Quad<Real>{{s[0].value, s[1].value, s[2].value, s[3].value}}.store(values + at + 4 * quad_of(j));
      if constexpr (Update::kCarry) {
        Quad<Real>{{s[0].carry, s[1].carry, s[2].carry, s[3].carry}}.store(carries + at + 4 * quad_of(j));
      }
    }
  }

  __device__ __forceinline__ void set_step(Real eta) {
    eta_ = eta;
    load(job_.curvature, rate_);
    TWINSGD_UNROLL
    for (int j = 0; j < Width; ++j) rate_[j] *= eta;
  }

  __device__ __forceinline__ void fill_tape(u64 k, TapeEntry* entries, u32 spacing) const {
    const Sampler& sampler = job_.view.sampler;
    const Quad<u32> slots = four_slots(sampler, job_.first + r_, k);
    TWINSGD_UNROLL
    for (u32 i = 0; i < 4; ++i) {
      const u32 slot = slots.at[i];
      u32 point = slot;
      if constexpr (Model::kPool) point = sampler.row_at(job_.first + r_, slot);
      if (!Model::kPool && job_.source == Source::kWindow) point = u32(k + i) % kWindow;
      entries[i * spacing] = {slot, point};
    }
  }

  __device__ __forceinline__ void draw_point(const Stream& sample, u32 slot, Real (&z)[Width]) const {
    if constexpr (!Model::kPool) {
      Real spread[Width];
      load(job_.spread, spread);
      TWINSGD_UNROLL
      for (int j = 0; j < Width; j += 4) four_variates<Model>(sample, slot, quad_of(j), z + j);
      TWINSGD_UNROLL
      for (int j = 0; j < Width; ++j) z[j] *= spread[j];
    }
  }

  /// Gives each thread of the group the group's totals, summed in a fixed tree.
  template <int Count>
  __device__ __forceinline__ void total(Real (&sums)[Count]) const {
    for (u32 distance = min_of<u32>(lanes_, kWarp) / 2; distance > 0; distance /= 2) {
      TWINSGD_UNROLL
      for (int i = 0; i < Count; ++i) sums[i] += __shfl_xor_sync(kWholeWarp, sums[i], int(distance));
    }
    if constexpr (BlockWide) {
      static_assert(Count <= 2);
      Real* partial = reinterpret_cast<Real*>(shared_memory<TapeEntry>() + blockDim.x * 4);
      TWINSGD_UNROLL
      for (int i = 0; i < Count; ++i) {
        if (lane_ % kWarp == 0) partial[i * kWarp + lane_ / kWarp] = sums[i];
      }
      __syncthreads();
      TWINSGD_UNROLL
      for (int i = 0; i < Count; ++i) {
        sums[i] = 0;
        for (u32 warp = 0; warp < lanes_ / kWarp; ++warp) sums[i] += partial[i * kWarp + warp];
      }
      __syncthreads();
    }
  }

  static __device__ __forceinline__ Real dot(const Real (&z)[Width], const State<Real> (&x)[Width]) {
    Real sum = z[0] * x[0].value;
    TWINSGD_UNROLL
    for (int j = 1; j < Width; ++j) sum = mul_add(z[j], x[j].value, sum);
    return sum;
  }

  /// Sets the gain of the base and, if `Awake`, of each twin.
  template <bool Awake>
  __device__ __forceinline__ void find_gains(const Real (&z)[Width], Real& gain,
                                             Real (&changes)[kHeld]) const {
    gain = eta_;
    TWINSGD_UNROLL
    for (int t = 0; t < Twins; ++t) changes[t] = eta_;
    if constexpr (Model::kPool) {
      constexpr int kMoving = Awake ? Twins : 0;
      Real margins[1 + kMoving] = {dot(z, w_)};
      TWINSGD_UNROLL
      for (int t = 0; t < kMoving; ++t) margins[1 + t] = dot(z, delta_[t]);
      total(margins);
      const auto link = Model::link(margins[0]);
      gain *= link.weight;
      TWINSGD_UNROLL
      for (int t = 0; t < kMoving; ++t) changes[t] *= Model::link_change(link, margins[1 + t]);
    }
  }

  /// What twin t gains by seeing its replacement, or zeros where the warp's hit is another group's.
  __device__ __forceinline__ void find_jump(int t, u64 k, bool hit, Real (&jump)[Width]) const {
    Real z[Width] = {};
    Real other[Width] = {};
    if (hit) {
      Twin& twin = job_.twins[twin_at(t)];
      load(job_.twin_points(r_) + size_t(twin.original) * job_.stride, z);
      load(job_.twin_points(r_) + size_t(twin.replacement) * job_.stride, other);
      if (active_ && lane_ == 0) twin.mass += job_.view.sampler.hit_mass(k);
    }
    State<Real> x[Width];
    TWINSGD_UNROLL
    for (int j = 0; j < Width; ++j) x[j].value = w_[j].value + delta_[t][j].value;
    Real gains[2] = {eta_, eta_};
    if constexpr (Model::kPool) {
      Real margins[2] = {dot(z, x), dot(other, x)};
      total(margins);
      gains[0] *= Model::link(margins[0]).weight;
      gains[1] *= Model::link(margins[1]).weight;
    }
    TWINSGD_UNROLL
    for (int j = 0; j < Width; ++j)
      jump[j] = hit ? Model::jump(x[j].value, z[j], other[j], gains[0], gains[1], shape_) : 0;
  }

  __device__ __forceinline__ void move_twin(int t, const Real (&z)[Width], Real change, const Real* jump) {
    TWINSGD_UNROLL
    for (int j = 0; j < Width; ++j) {
      State<Real>& delta = delta_[t][j];
      const Real origin = jump == nullptr ? Update::origin(delta) : Update::origin(delta) + jump[j];
      Update::accept(delta, Model::twin(origin, w_[j].value, delta.value, z[j], rate_[j], change, shape_));
    }
  }

  __device__ __forceinline__ void step(u64 k, u32 slot, const Real (&z)[Width]) {
    bool hit = false;
    TWINSGD_UNROLL
    for (int t = 0; t < Twins; ++t) hit |= slot == slot_[t];
    hit = Twins > 0 && __any_sync(kWholeWarp, hit) != 0;
    awake_ |= hit;
    Real gain;
    Real changes[kHeld];
    if (!awake_) {
      find_gains<false>(z, gain, changes);
    } else {
      find_gains<true>(z, gain, changes);
      if (hit) {
        TWINSGD_UNROLL
        for (int t = 0; t < Twins; ++t) {
          Real jump[Width] = {};
          if (__any_sync(kWholeWarp, slot == slot_[t]) != 0) find_jump(t, k, slot == slot_[t], jump);
          move_twin(t, z, changes[t], jump);
        }
      } else {
        TWINSGD_UNROLL
        for (int t = 0; t < Twins; ++t) move_twin(t, z, changes[t], nullptr);
      }
    }
    TWINSGD_UNROLL
    for (int j = 0; j < Width; ++j) {
      Update::accept(w_[j], Model::base(Update::origin(w_[j]), w_[j].value, z[j], rate_[j], gain, shape_));
    }
  }

  const DeviceJob<Real>& job_;
  const u32 lanes_, lane_, r_, bundle_;
  const bool active_;
  const Real shape_;
  bool awake_ = false;  ///< Until one of the warp's twins is hit they are all zero, and are skipped.
  Real eta_ = 0;
  Real rate_[Width] = {};
  State<Real> w_[Width] = {};
  State<Real> delta_[kHeld][Width] = {};
  u32 slot_[kHeld] = {};
};

/// With `BlockWide`, a group is larger than a warp, and has a block to itself.
template <class Model, class Update, int Width, int Twins, bool BlockWide = false>
struct GeneralStep : Task {
  using Real = typename Update::Real;
  static constexpr int kMostThreads = BlockWide ? kMostLanes : kThreads;

  u32 lanes;

  int block_threads() const { return BlockWide ? int(lanes) : kThreads; }
  size_t shared_bytes() const { return block_threads() * 4 * sizeof(TapeEntry) + 2 * kWarp * sizeof(Real); }

  TWINSGD_HD size_t threads(const DeviceJob<Real>& job, const Leg& leg) const {
    if (leg.length() == 0 || job.source == Source::kNone) return 0;
    return round_up<size_t>(size_t(job.replicates) * job.bundles * lanes, kWarp);
  }
  double cost(const DeviceJob<Real>&, const Leg& leg) const {
    return leg.length() * (200.0 + (Model::kPool ? 6 : 40) * Width * (1 + Twins));
  }

  __device__ __forceinline__ void operator()(const DeviceJob<Real>& job, const Leg& leg,
                                             size_t thread) const {
    const size_t groups = size_t(job.replicates) * job.bundles;
    const u32 group = u32(min_of(thread / lanes, groups - 1));
    StepGroup<Model, Update, Width, Twins, BlockWide> state(
        job, lanes, u32(thread) % lanes, group / job.bundles, group % job.bundles, thread / lanes < groups);
    state.advance(leg.begin, leg.end);
    state.save();
  }
};

}  // namespace twinsgd::gpu
