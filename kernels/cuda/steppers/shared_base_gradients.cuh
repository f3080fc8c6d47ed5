// Adds each draw's term to the gradients of a SharedBaseGroup, for a pool and for the quadratic.
//
//   fetch(draws, i, first)  readies draw i of the run; `first` says that draw i - 1 was not fetched
//   add(draws, i, draw)     adds the term of draw i, which is number `draw` of the replicate's
#pragma once

#include "kernels/cuda/steppers/draws.cuh"
#include "kernels/cuda/steppers/quick_link.cuh"
#include "kernels/cuda/steppers/shared_base_group.cuh"

namespace twinsgd::gpu {

/// A row's term is minus its residual times the row.
template <class Model, class Group>
class PoolGradients {
  using Loss = typename Model::Loss;
  using Real = typename Group::Real;
  using Layout = typename Group::Layout;
  using Quick = QuickLink<Loss, Real>;

 public:
  static constexpr int kStagedQuads = 0;

  __device__ __forceinline__ PoolGradients(Group& group, Quad<Real>*)
      : group_(group), pool_(group.job.pool), targets_(group.job.targets), stride_(group.job.stride) {}

  __device__ __forceinline__ void fetch(const DrawRun& draws, int i, bool) {
    const auto [slot, point] = Draw(draws[i]);
    slot_ = slot;
    const Real* row = pool_ + size_t(point) * stride_;
    target_ = targets_[point];
    group_.base.coordinates.load(row, of_base_);
    if constexpr (Layout::kTwins > 1) group_.twin.coordinates.load(row, of_twin_);
  }

  __device__ __forceinline__ void add(const DrawRun&, int, u64 draw) {
    const Real factor = -group_.per_draw;
    const auto link =
        link_at(group_.layout.base_total(partial_dot(of_base_, group_.base.at[kIterate])), target_);
    const Real of_base = factor * link.residual;
    group_.base.add_to_gradient(of_base, of_base_);

    const bool hit = group_.is_hit(slot_);
    if (!group_.twins_move(hit)) return;
    const Real shift = group_.layout.twin_total(partial_dot(twin_row(), group_.twin.at[kIterate]));
    Real of_twin = Quick::residual_change(link, shift, factor);
    if (__builtin_expect(Group::any(hit | !Quick::covers(link)), 0)) {
      if (!Quick::covers(link)) of_twin = factor * Loss::residual_change(link, shift);
      // A twin that is hit goes without the base's term, and has its own on the replacement.
      if (hit) of_twin = -of_base;
      add_replacement(hit, draw);
    }
    group_.twin.add_to_gradient(of_twin, twin_row());
  }

 private:
  static __device__ __forceinline__ auto link_at(Real margin, Real target) {
    return Group::kAdaptive ? Quick::link_exact_at_zero(margin, target) : Quick::link(margin, target);
  }

  __device__ __forceinline__ const auto& twin_row() const {
    if constexpr (Layout::kTwins > 1) {
      return of_twin_;
    } else {
      return of_base_;
    }
  }

  /// The whole warp comes along, for the sums.
  __device__ __forceinline__ void add_replacement(bool hit, u64 draw) {
    const Real* w = group_.from_base(group_.base.at[kIterate]);
    const u32 point = hit ? group_.record().replacement : 0;
    Real row[Layout::kWidth];
    group_.twin.coordinates.load(pool_ + size_t(point) * stride_, row);
    Real margin = 0;
    TWINSGD_UNROLL
    for (int j = 0; j < Layout::kWidth; ++j)
      margin = mul_add(row[j], w[j] + group_.twin.at[kIterate][j], margin);
    margin = group_.layout.twin_total(margin);
    if (!hit) return;
    group_.twin.add_to_gradient(-group_.per_draw * link_at(margin, targets_[point]).residual, row);
    group_.record_hit(draw);
  }

  Group& group_;
  const Real *const pool_, *const targets_;
  const u32 stride_;
  // The draw that was fetched.
  u32 slot_ = 0;
  Real target_ = 0;
  Real of_base_[Layout::kOfBase] = {}, of_twin_[Layout::kWidth] = {};
};

/// A point's term is minus the point, so a twin has none unless it is hit.
template <class Group>
class QuadraticGradients {
  using Real = typename Group::Real;
  using Layout = typename Group::Layout;
  static constexpr int kOfBase = Layout::kOfBase;

 public:
  /// Variates come in fours. Four threads that need one each make those of four draws, and pass them on.
  static constexpr int kStagedQuads = kOfBase == 1 ? 1 : 0;

  __device__ __forceinline__ QuadraticGradients(Group& group, Quad<Real>* staged)
      : group_(group),
        staged_(staged + threadIdx.x),
        sample_(group.job.view.sampler.sample_stream(group.job.first + group.replicate())) {
    const DeviceJob<Real>& job = group.job;
    if (job.points != nullptr) {
      table_ = job.points + size_t(group.replicate()) * job.held_points * job.stride;
    } else {
      group.base.coordinates.load(job.noise_stddev, spread_);
    }
  }

  __device__ __forceinline__ void fetch(const DrawRun& draws, int i, bool first) {
    if (kStagedQuads == 0 || table_ != nullptr || (!first && i % 4 != 0)) return;
    Quad<Real> variates;
    four_variates<Quadratic>(sample_, draws[i - i % 4 + place()].slot, group_.base.coordinates.first / 4,
                             variates.at);
    __syncwarp();
    *staged_ = variates;
    __syncwarp();
  }

  __device__ __forceinline__ void add(const DrawRun& draws, int i, u64 draw) {
    Real point[kOfBase];
    load_point(draws[i], i, point);
    group_.base.add_to_gradient(-group_.per_draw, point);
    const bool hit = group_.is_hit(draws[i].slot);
    if (!group_.twins_move(hit) || !hit) return;
    const Real* points = group_.job.twin_points(group_.replicate());
    Real change[Layout::kWidth];
    Real other[Layout::kWidth];
    group_.twin.coordinates.load(points + size_t(group_.record().original) * group_.job.stride, change);
    group_.twin.coordinates.load(points + size_t(group_.record().replacement) * group_.job.stride, other);
    TWINSGD_UNROLL
    for (int j = 0; j < Layout::kWidth; ++j) change[j] -= other[j];
    group_.twin.add_to_gradient(group_.per_draw, change);
    group_.record_hit(draw);
  }

 private:
  __device__ __forceinline__ int place() const { return int(group_.layout.seat % 4); }

  __device__ __forceinline__ void load_point(const Draw& draw, int i, Real (&point)[kOfBase]) const {
    const auto& coordinates = group_.base.coordinates;
    if (table_ != nullptr) return coordinates.load(table_ + size_t(draw.point) * group_.job.stride, point);
    if constexpr (kStagedQuads > 0) {
      point[0] = staged_[(i % 4 - place()) * int(group_.layout.lanes)].at[place()];
    } else {
      TWINSGD_UNROLL
      for (int j = 0; j < kOfBase; j += 4)
        four_variates<Quadratic>(sample_, draw.slot, (coordinates.first + j / 4 * coordinates.step) / 4,
                                 point + j);
    }
    TWINSGD_UNROLL
    for (int j = 0; j < kOfBase; ++j) point[j] *= spread_[j];
  }

  Group& group_;
  Quad<Real>* const staged_;
  const Stream sample_;
  const Real* table_ = nullptr;  ///< Null if each point is drawn afresh.
  Real spread_[kOfBase] = {};
};

}  // namespace twinsgd::gpu
