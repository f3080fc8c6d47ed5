// A base and its twins under any rule whose maps are diagonal, as one thread of their group holds them.
//
// Whole warps take every branch that shuffles, so a group past the last repeats it and stores nothing.
#pragma once

#include "kernels/cuda/steppers/group_layout.cuh"

namespace twinsgd::gpu {

/// One thread's coordinates of a base or a twin.
///
/// `Slots` is the size of the rule's state. Part kGradient is the batch's mean gradient so far. On a pool and
/// on the quadratic that is curvature * iterate plus a term for each draw, and it starts as the first.
template <class Sum, int Count, int Slots>
struct Trajectory {
  using Real = typename Sum::Real;

  Coordinates<Count> coordinates;
  Real curvature[Count] = {};
  Real at[kParts][Count] = {};

  /// Gradients are held times `scale`.
  __device__ __forceinline__ Trajectory(Coordinates<Count> held, const Real* curvatures, Real scale)
      : coordinates(held) {
    coordinates.load(curvatures, curvature);
    TWINSGD_UNROLL
    for (Real& value : curvature) value *= scale;
  }

  /// `arrays` has one for each Part that the job keeps, and `offset` is this trajectory's place in them.
  __device__ __forceinline__ void load(Real* const* arrays, size_t offset, bool within_batch) {
    TWINSGD_UNROLL
    for (int part = 0; part < kParts; ++part) {
      if (may_have_part<Sum>(part, Slots) && arrays[part] != nullptr)
        coordinates.load(arrays[part] + offset, at[part]);
    }
    if (!within_batch) begin_batch();
  }

  __device__ __forceinline__ void store(Real* const* arrays, size_t offset) const {
    TWINSGD_UNROLL
    for (int part = 0; part < kParts; ++part) {
      if (may_have_part<Sum>(part, Slots) && arrays[part] != nullptr)
        coordinates.store(at[part], arrays[part] + offset);
    }
  }

  __device__ __forceinline__ void add_to_gradient(Real factor, const Real (&point)[Count]) {
    TWINSGD_UNROLL
    for (int j = 0; j < Count; ++j) at[kGradient][j] = mul_add(factor, point[j], at[kGradient][j]);
  }

  /// Puts direction(j, state, gradient) in the place of each coordinate's gradient.
  template <class Direction>
  __device__ __forceinline__ void follow_rule(Direction direction) {
    TWINSGD_UNROLL
    for (int j = 0; j < Count; ++j) {
      Real state[Slots + 1];
      TWINSGD_UNROLL
      for (int i = 0; i < Slots; ++i) state[i] = at[kRuleState + i][j];
      at[kGradient][j] = direction(j, state, at[kGradient][j]);
      TWINSGD_UNROLL
      for (int i = 0; i < Slots; ++i) at[kRuleState + i][j] = state[i];
    }
  }

  /// Steps along the direction that follow_rule() left.
  __device__ __forceinline__ void descend(Real minus_eta) {
    TWINSGD_UNROLL
    for (int j = 0; j < Count; ++j) fused_step::add_to<Sum>(at, kIterate, j, minus_eta, at[kGradient][j]);
    begin_batch();
  }

  __device__ __forceinline__ void update_average(Real weight) {
    TWINSGD_UNROLL
    for (int j = 0; j < Count; ++j) fused_step::move_average<Sum>(at, j, weight);
  }

 private:
  __device__ __forceinline__ void begin_batch() {
    TWINSGD_UNROLL
    for (int j = 0; j < Count; ++j) at[kGradient][j] = curvature[j] * at[kIterate][j];
  }
};

/// The numbers that change from update to update.
template <class Real>
struct alignas(16) UpdateFactors {
  Real minus_eta, average_weight;
  Real gain, epsilon;  ///< Of an adaptive rule.
};

template <class Sum, class Step, class SomeLayout>
class SharedBaseGroup {
 public:
  /// An adaptive rule's first step is the gradient's sign, so terms that cancel must cancel exactly, as they
  /// often do with binary features. It therefore follows a batch's sum, not its mean, which changes only
  /// epsilon.
  static constexpr bool kAdaptive = !Step::kRotationInvariant;
  using Real = typename Sum::Real;
  using Layout = SomeLayout;

  const DeviceJob<Real>& job;
  const Layout layout;
  const Real per_draw;  ///< The weight of a draw's term.
  Trajectory<Sum, Layout::kOfBase, Step::kSlots> base;
  Trajectory<Sum, Layout::kWidth, Step::kTwinSlots> twin;  ///< Less the base.

  /// `exchange` is shared memory for Layout::publish().
  __device__ __forceinline__ SharedBaseGroup(const DeviceJob<Real>& source, u32 lanes, size_t thread,
                                             bool with_twins, bool within_batch, Quad<Real>* exchange)
      : job(source),
        layout(lanes, thread),
        per_draw(kAdaptive ? 1 : Real(1) / Real(job.view.method.batch)),
        base(layout.of_base(), job.curvature, kAdaptive ? Real(job.view.method.batch) : 1),
        twin(layout.of_twin(), job.curvature, kAdaptive ? Real(job.view.method.batch) : 1),
        rule_(job.view.method.rule_parameters, 0),
        exchange_(exchange),
        active_(thread / layout.threads() < size_t(job.replicates) * job.bundles),
        number_(job.group_at(active_ ? u32(thread / layout.threads()) : job.replicates * job.bundles - 1)) {
    base.load(job.base_parts, size_t(number_) * job.stride, within_batch);
    const bool exists = with_twins && twin_number() < u32(job.view.sampler.twins);
    if (exists) slot_ = record().slot;
    // In a group wider than a warp, another warp may already be adding to the mass.
    moved_ = any(exists && (lanes > kWarp || record().mass != 0));
    if (moved_ && exists) twin.load(job.twin_parts, twin_at() * job.stride, within_batch);
  }

  __device__ __forceinline__ void save() const {
    if (!active_) return;
    base.store(job.base_parts, size_t(number_) * job.stride);
    if (moved_ && slot_ != kNoSlot) twin.store(job.twin_parts, twin_at() * job.stride);
  }

  __device__ __forceinline__ u32 replicate() const { return number_ / job.bundles; }
  __device__ __forceinline__ Twin& record() const { return job.twins[twin_at()]; }
  __device__ __forceinline__ bool is_hit(u32 slot) const { return slot == slot_; }
  static __device__ __forceinline__ bool any(bool condition) {
    return __any_sync(kWholeWarp, condition) != 0;
  }

  /// Until one of the warp's twins is hit, they all equal their bases and are left alone. This says whether
  /// that is over, with the draw that is being made.
  __device__ __forceinline__ bool twins_move(bool hit) {
    if (moved_ || !any(hit)) return moved_;
    if constexpr (kAdaptive) {
      const Real* squares = from_base(base.at[kRuleState + Step::kSquares]);
      TWINSGD_UNROLL
      for (int j = 0; j < Layout::kWidth; ++j) twin.at[kRuleState + Step::kOwnSquares][j] = squares[j];
    }
    return moved_ = true;
  }

  __device__ __forceinline__ void record_hit(u64 draw) const {
    if (active_ && layout.lane == 0) job.view.sampler.record_hit(record(), draw);
  }

  /// The base's values at the coordinates that this thread holds of its twin.
  template <class T>
  __device__ __forceinline__ const T* from_base(const T (&own)[Layout::kOfBase]) const {
    return layout.publish(own, exchange_);
  }

  static __device__ __forceinline__ UpdateFactors<Real> factors_at(const ProblemView& view, u64 k) {
    UpdateFactors<Real> factors{-view.step_sizes.at<Real>(k), view.method.average_weight<Real>(k), 1, 1};
    if constexpr (kAdaptive) {
      const auto scales = Step::scales_at(view.method.rule_parameters, k);
      factors.gain = scales.gain;
      factors.epsilon = scales.epsilon * Real(view.method.batch);
    }
    return factors;
  }

  /// Takes the step that the batch's gradients call for.
  __device__ __forceinline__ void update(const UpdateFactors<Real>& factors) {
    if constexpr (kAdaptive) {
      struct alignas(16) Terms : Step::BaseTerms {
      } terms[Layout::kOfBase];
      rule_.scales = {factors.gain, factors.epsilon};
      step(base, factors, [&](int j, Real* state, Real gradient) {
        const Real direction = rule_.direction(state, gradient);
        terms[j] = {rule_.base};
        return direction;
      });
      if (!moved_) return;
      const Terms* of_base = from_base(terms);
      step(twin, factors, [&](int j, Real* state, Real change) {
        const Terms at = of_base[j];
        rule_.base = at;
        return rule_.direction_change(state, change);
      });
    } else {
      step(base, factors, [&](int, Real* state, Real gradient) { return rule_.direction(state, gradient); });
      if (!moved_) return;
      step(twin, factors,
           [&](int, Real* state, Real change) { return rule_.direction_change(state, change); });
    }
  }

 private:
  __device__ __forceinline__ u32 twin_number() const {
    return number_ % job.bundles * Layout::kTwins + layout.seat;
  }
  __device__ __forceinline__ size_t twin_at() const { return job.twin_at(replicate(), twin_number()); }

  template <class Path, class Direction>
  __device__ __forceinline__ void step(Path& path, const UpdateFactors<Real>& factors, Direction direction) {
    if constexpr (kAdaptive) path.coordinates.scale(path.at[kGradient], job.diagonal_maps[kToRule]);
    path.follow_rule(direction);
    if constexpr (kAdaptive) path.coordinates.scale(path.at[kGradient], job.diagonal_maps[kFromRule]);
    path.descend(factors.minus_eta);
    if (kMayAverage<Sum> && job.view.method.averages()) path.update_average(factors.average_weight);
  }

  Step rule_;
  Quad<Real>* const exchange_;
  const bool active_;
  const u32 number_;  ///< Of the group: [replicate][bundle].
  u32 slot_ = kNoSlot;
  bool moved_ = false;
};

}  // namespace twinsgd::gpu
