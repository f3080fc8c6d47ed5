// One update of a base and its twins, a coordinate at a time, for the tuned steppers `lanes` and `wide_rows`:
//
//   for each draw of the batch:  add_gradients()
//   take_step()
//
// A Group is the back end's storage, and V its lane type. It has
//   size(), twin_count()     how many coordinates and twins it holds
//   base(), twin(t)          trajectories, indexed by [Part][coordinate]; has_twin(t) says if t is in use
//   trajectory(i)            the base for i = 0, and then the twins
//   point, target            what the base draws; replacement(t) is what twin t sees instead when it is hit
//   curvature, warp         the model's constants
//   hit(t), any(hit)         in which lanes this draw takes twin t's slot, and whether it does in any
//   dot(a, b)                a sum over all coordinates, those that other threads hold included
//   apply(map, vector)       multiplies a vector by one of the space's RuleMaps
#pragma once

#include "kernels/core/problem.hpp"

namespace twinsgd {

/// The vectors of a trajectory. A twin holds each less the base's, so that small differences keep their
/// digits. Each carry follows its vector: see summation.hpp.
enum Part {
  kIterate,
  kIterateCarry,
  kAverage,
  kAverageCarry,
  kGradient,
  kRuleState,
  kParts = kRuleState + kMostSlots
};

/// Whether the problem's bases, or its twins, have this vector.
inline bool has_part(const Problem& problem, int part, bool of_twin) {
  if (part >= kRuleState) {
    return problem.method.rule.visit([&]<class Rule>(Rule) {
      using Step = typename Rule::template Step<double>;
      return part - kRuleState < (of_twin ? Step::kTwinSlots : Step::kSlots);
    });
  }
  if ((part == kAverage || part == kAverageCarry) && !problem.method.averages()) return false;
  return (part != kIterateCarry && part != kAverageCarry) || problem.precision == Precision::kCompensated;
}

/// The vector at which metrics are taken.
TWINSGD_HD Part measured_part(const Method& method) { return method.averages() ? kAverage : kIterate; }

namespace fused_step {

template <class Group, class V = typename Group::V>
TWINSGD_HD Coordinate<V> coordinate(Group& group, int j) {
  return {group.base()[kIterate][j], group.point[j], group.curvature[j], group.warp};
}

/// A model without a pool has no margin, and its residuals are unused.
template <class Model, class Group, class V = typename Group::V>
TWINSGD_HD auto base_link(Group& group) {
  if constexpr (Model::kPool) {
    return Model::Loss::link(group.dot(group.point, group.base()[kIterate]), group.target);
  } else {
    return Link<V, 1>{constant<V>(0), {constant<V>(0)}};
  }
}

/// Where twin t is hit, it takes its gradient on its replacement.
template <class Model, class Group, class Mask, class V = typename Group::V>
TWINSGD_HD void add_replacement(Group& group, int t, const Mask& hit) {
  auto&& twin = group.twin(t);
  const auto other = group.replacement(t);
  V residual = constant<V>(0);
  if constexpr (Model::kPool) {
    const V margin = group.dot(other.point, group.base()[kIterate]) + group.dot(other.point, twin[kIterate]);
    residual = Model::Loss::link(margin, other.target).residual;
  }
  TWINSGD_UNROLL_ON_GPU
  for (int j = 0; j < group.size(); ++j) {
    Coordinate<V> at = coordinate(group, j);
    at.w = at.w + twin[kIterate][j];
    const V sum = twin[kGradient][j];
    twin[kGradient][j] = pick(hit, Model::add_replacement(sum, at, other.point[j], residual), sum);
  }
}

/// Adds factor * step to coordinate j of a vector that has a carry.
template <class Sum, class Parts, class V>
TWINSGD_HD void add_to(Parts&& parts, Part part, int j, const V& factor, const V& step) {
  State<V> state{parts[part][j], factor};
  if constexpr (Sum::kCarry) state.carry = parts[part + 1][j];
  Sum::accept(state, mul_add(factor, step, Sum::origin(state)));
  parts[part][j] = state.value;
  if constexpr (Sum::kCarry) parts[part + 1][j] = state.carry;
}

template <class Sum, class Parts, class V>
TWINSGD_HD void descend(Parts&& parts, int j, const V& minus_eta, const V& direction) {
  add_to<Sum>(parts, kIterate, j, minus_eta, direction);
  parts[kGradient][j] = constant<V>(0);
}

template <class Sum, class Parts, class V>
TWINSGD_HD void move_average(Parts&& parts, int j, const V& weight) {
  V gap = parts[kIterate][j] - parts[kAverage][j];
  if constexpr (Sum::kCarry) gap = gap + (parts[kIterateCarry][j] - parts[kAverageCarry][j]);
  add_to<Sum>(parts, kAverage, j, weight, gap);
}

/// Gives the rule coordinate j of a base's or a twin's mean gradient. The direction takes the gradient's
/// place if it still has to be mapped.
template <class Sum, bool OfTwin, class Step, class Parts, class V>
TWINSGD_HD void follow_rule(Step& rule, Parts&& parts, int j, const V& per_draw, const V& minus_eta) {
  constexpr int kSlots = OfTwin ? Step::kTwinSlots : Step::kSlots;
  static_assert(kSlots <= kMostSlots);
  V state[kSlots + 1];
  TWINSGD_UNROLL
  for (int i = 0; i < kSlots; ++i) state[i] = parts[kRuleState + i][j];
  const V gradient = per_draw * parts[kGradient][j];
  const V direction = OfTwin ? rule.direction_change(state, gradient) : rule.direction(state, gradient);
  TWINSGD_UNROLL
  for (int i = 0; i < kSlots; ++i) parts[kRuleState + i][j] = state[i];
  if constexpr (Step::kRotationInvariant) {
    descend<Sum>(parts, j, minus_eta, direction);
  } else {
    parts[kGradient][j] = direction;
  }
}

}  // namespace fused_step

/// Adds one draw's gradient to the base's sum, and its change to each twin's.
template <class Model, class Group, class V = typename Group::V>
TWINSGD_HD void add_gradients(Group& group) {
  using namespace fused_step;
  const auto link = base_link<Model>(group);
  TWINSGD_UNROLL_ON_GPU
  for (int t = 0; t < group.twin_count(); ++t) {
    if (!group.has_twin(t)) continue;
    auto&& twin = group.twin(t);
    const auto hit = group.hit(t);
    V change = constant<V>(0);
    if constexpr (Model::kPool) {
      change = Model::Loss::residual_change(link, group.dot(group.point, twin[kIterate]));
      change = pick(hit, constant<V>(0) - link.residual, change);
    }
    TWINSGD_UNROLL_ON_GPU
    for (int j = 0; j < group.size(); ++j)
      twin[kGradient][j] =
          Model::add_gradient_change(twin[kGradient][j], coordinate(group, j), twin[kIterate][j], change);
    if (group.any(hit)) add_replacement<Model>(group, t, hit);
  }
  auto&& base = group.base();
  TWINSGD_UNROLL_ON_GPU
  for (int j = 0; j < group.size(); ++j)
    base[kGradient][j] = Model::add_gradient(base[kGradient][j], coordinate(group, j), link.residual);
}

/// x <- x - eta P D, where the rule finds D from the mean of the batch's gradients. `per_draw` is 1 / batch.
template <class Sum, class Step, class Group, class V = typename Group::V>
TWINSGD_HD void take_step(Group& group, Step rule, const V& eta, const V& per_draw) {
  using namespace fused_step;
  const V minus_eta = constant<V>(0) - eta;
  TWINSGD_UNROLL_ON_GPU
  for (int i = 0; !Step::kRotationInvariant && i <= group.twin_count(); ++i)
    group.apply(kToRule, group.trajectory(i)[kGradient]);

  TWINSGD_UNROLL_ON_GPU
  for (int j = 0; j < group.size(); ++j) {
    follow_rule<Sum, false>(rule, group.base(), j, per_draw, minus_eta);
    TWINSGD_UNROLL_ON_GPU
    for (int t = 0; t < group.twin_count(); ++t)
      follow_rule<Sum, true>(rule, group.twin(t), j, per_draw, minus_eta);
  }

  TWINSGD_UNROLL_ON_GPU
  for (int i = 0; !Step::kRotationInvariant && i <= group.twin_count(); ++i) {
    auto&& parts = group.trajectory(i);
    group.apply(kFromRule, parts[kGradient]);
    TWINSGD_UNROLL_ON_GPU
    for (int j = 0; j < group.size(); ++j) descend<Sum>(parts, j, minus_eta, V(parts[kGradient][j]));
  }
}

/// Moves each average `weight` of the way to its iterate.
template <class Sum, class Group, class V = typename Group::V>
TWINSGD_HD void update_averages(Group& group, const V& weight) {
  using namespace fused_step;
  TWINSGD_UNROLL_ON_GPU
  for (int i = 0; i <= group.twin_count(); ++i) {
    auto&& parts = group.trajectory(i);
    TWINSGD_UNROLL_ON_GPU
    for (int j = 0; j < group.size(); ++j) move_average<Sum>(parts, j, weight);
  }
}

}  // namespace twinsgd
