// Turns one replicate's state into its values at a checkpoint.
//
// A Team is the threads that share a replicate: each(count, f) spreads f over them, always giving
// the same index to the same thread; sum(count, f) gives all of them the total; sync() orders memory.
#pragma once

#include "kernels/core/problem.hpp"

namespace twinsgd {

/// Sums over the pool's rows, with r the remainder and c the change of a row's loss from the optimum.
template <class V>
struct PoolSums {
  V remainder;   ///< r
  V sample;      ///< c times the row's share of the sample
  V difference;  ///< (c - control) times its share of the pool less its share of the sample

  template <class Loss>
  TWINSGD_HD void add_risk(const Anchor<V>& anchor, const V& shift) {
    remainder = remainder + Loss::remainder(anchor, shift);
  }

  template <class Loss>
  TWINSGD_HD void add_all(const Anchor<V>& anchor, const V& shift, const V& pool_share, const V& sample_share,
                          const V& control) {
    const V r = Loss::remainder(anchor, shift);
    const V change = neg_mul_add(anchor.residual, shift, r);
    remainder = remainder + r;
    sample = mul_add(sample_share, change, sample);
    difference = mul_add(pool_share - sample_share, change - control, difference);
  }
};

/// Vectors are rows of `stride` numbers.
template <class Real>
struct Replicate {
  std::size_t stride;
  const Real* w;
  const Real* carry;  ///< Null unless compensated.
  const Real* deltas;
  const Twin* twins;
  /// The pool; or the replacements, the originals and then the sample's mean.
  const Real* points;
  const Real* targets;              ///< Of the pool's rows.
  double fit_gain;                  ///< f_S at the population's optimum, less its minimum.
  double* scratch;                  ///< d numbers.
  const Real* mapped[kNorms] = {};  ///< The deltas times the factor of each dense norm.
  PoolSums<double> sums = {};
  double half_mistakes = 0;  ///< On the test rows.

  TWINSGD_HD double position(int j) const {
    return carry == nullptr ? double(w[j]) : double(w[j]) + carry[j];
  }
};

template <class Team, class A, class B>
TWINSGD_HD double team_dot(const Team& team, int d, const A* a, const B* b) {
  return team.sum(d, [=](int j) { return double(a[j]) * double(b[j]); });
}

/// Half of l(x', z) - l(x, z) + l(x, z') - l(x', z'), where x' saw z' in place of z.
template <class Model, class Team, class Real>
TWINSGD_HD double loss_difference(const Team& team, const ProblemView& view, const Replicate<Real>& at,
                                  int t) {
  const Real* delta = at.deltas + t * at.stride;
  const Real* z = at.points + at.twins[t].original * at.stride;
  const Real* other = at.points + at.twins[t].replacement * at.stride;
  if constexpr (Model::kPool) {
    using Loss = typename Model::Loss;
    const auto change_on = [&](const Real* row, u32 index) {
      return loss_change<Loss>(Loss::anchor(team_dot(team, view.d, row, at.w), at.targets[index]),
                               team_dot(team, view.d, row, delta));
    };
    return (change_on(z, at.twins[t].original) - change_on(other, at.twins[t].replacement)) / 2;
  } else {
    return view.alpha / 2 * team.sum(view.d, [&](int j) {
      return Model::feature_change(at.w[j], delta[j], view.warp) * view.point_scale[j] *
             (double(other[j]) - z[j]);
    });
  }
}

template <class Team, class Real>
TWINSGD_HD double distance_of(const Team& team, const ProblemView& view, const Replicate<Real>& at, int t) {
  const double* scale = view.diagonal[kStabilityI];
  const Real* delta = (scale != nullptr ? at.deltas : at.mapped[kStabilityI]) + t * at.stride;
  return root(
      team.sum(view.d, [=](int j) { return (scale != nullptr ? scale[j] : 1) * delta[j] * delta[j]; }));
}

template <class Model, class Team, class Real>
TWINSGD_HD void measure_twins(const Team& team, const ProblemView& view, const Replicate<Real>& at,
                              int checkpoint, double* value) {
  const DrawsToCome to_come = view.sampler.draws_from(view.checkpoints[checkpoint] * view.method.batch);
  double* energy = at.scratch;
  team.each(view.d, [=](int j) { energy[j] = 0; });
  for (int t = 0; t < view.sampler.twins; ++t) {
    if (at.twins[t].mass == 0) continue;
    const double share = view.sampler.share(at.twins[t], to_come);
    const Real* delta = at.deltas + t * at.stride;
    team.each(view.d, [=](int j) { energy[j] += share * delta[j] * delta[j]; });
    TWINSGD_UNROLL
    for (int norm = 0; norm < kNorms; ++norm) {
      if (at.mapped[norm] == nullptr) continue;
      const Real* mapped = at.mapped[norm] + t * at.stride;
      value[norm] += share * team_dot(team, view.d, mapped, mapped);
    }
    if (view.column[kLossStability] >= 0)
      value[kLossStability] += share * loss_difference<Model>(team, view, at, t);
    if (view.column[kDistance] >= 0) value[kDistance] += share * distance_of(team, view, at, t);
  }
  TWINSGD_UNROLL
  for (int norm = 0; norm < kNorms; ++norm) {
    if (view.column[norm] < 0 || view.diagonal[norm] == nullptr) continue;
    value[norm] = team_dot(team, view.d, energy, view.diagonal[norm]);
  }
}

/// `length` is the iterate's. No count of mistakes would show that it has diverged.
TWINSGD_HD double test_error(const ProblemView& view, double half_mistakes, double length) {
  return length < 1e18 ? half_mistakes / (2.0 * view.sampler.test_rows()) : quiet_nan();
}

/// The part of each risk that comes from the pool's rows. The rest is only added to it, so it can come later.
TWINSGD_HD void measure_pool_sums(const ProblemView& view, const PoolSums<double>& sums, double* value) {
  value[kExcessRisk] = sums.remainder / view.sampler.rows.size;
  value[kGeneralizationGap] = sums.difference * (double(view.sampler.rows.size) / view.sampler.test_rows());
  value[kEmpiricalExcessRisk] = sums.sample;
}

template <class Team, class Real>
TWINSGD_HD void measure_pool_risks(const Team& team, const ProblemView& view, const Replicate<Real>& at,
                                   double* value) {
  // The linear terms of the losses and of the ridge cancel at the optimum, so the excess omits both.
  const double ridge = team.sum(view.d, [&](int j) {
    const double offset = at.position(j) - view.optimum[j];
    return view.curvature[j] * offset * offset / 2;
  });
  measure_pool_sums(view, at.sums, value);
  value[kExcessRisk] += ridge;
  if (view.column[kEmpiricalExcessRisk] < 0) return;
  const double linear = team.sum(view.d, [&](int j) {
    return view.curvature[j] * view.optimum[j] * (at.position(j) - view.optimum[j]);
  });
  value[kEmpiricalExcessRisk] = value[kEmpiricalExcessRisk] + linear + ridge + at.fit_gain;
}

/// The sums before any row is added. The choices here depend on the iterate and not on the blocks, so they
/// add no bias.
template <class Loss, class Team, class Real>
TWINSGD_HD SampledSums begin_sampled(const Team& team, const ProblemView& view, const SampledView& at,
                                     const Real* from_centre) {
  // Margins have then moved by more than 1.
  constexpr double kFar = 0.25;
  if (at.risk_blocks == 0) return {};
  const double quadratic = team.sum(view.d, [&](int i) {
    const double* row = at.hessian + std::size_t(i) * view.d;
    double below_diagonal = 0;
    for (int j = 0; j < i; ++j) below_diagonal += row[j] * from_centre[j];
    return from_centre[i] * (below_diagonal + row[i] * from_centre[i] / 2);
  });
  if (quadratic <= kFar || Loss::kLargestResidual == HUGE_VAL) return {quadratic, 0.5, at.risk_blocks};
  // So far out a loss of bounded slope is nearly linear, and taking off a quadratic would only add noise. A
  // pilot can miss such replicates, so the gap gets enough rows to keep their noise well below the sample's
  // own.
  const u32 for_gap =
      view.column[kGeneralizationGap] >= 0 ? 4 * (view.sampler.shape.slots.size / kBlockRows + 1) : 0;
  return {0, 0, min_of(max_of(at.risk_blocks, for_gap), view.blocks.count.size)};
}

/// Writes a replicate's sampled metrics among the checkpoint's `values`, over what measure() left there.
template <class Team, class Real>
TWINSGD_HD void measure_sampled(const Team& team, const ProblemView& view, const SampledView& at,
                                const Real* vectors, std::size_t stride, const SampledSums& sums,
                                double* values) {
  const int d = view.d;
  const double rows = view.sampler.rows.size;
  const auto write = [&](Metric metric, double value) {
    if (team.leads() && view.column[metric] >= 0) values[view.column[metric]] = value;
  };
  if (at.risk_blocks > 0) {
    const Real* v = vectors + kFromCentre * stride;
    const double beyond_linear = sums.quadratic + sums.cubic;
    write(kExcessRisk, at.excess_risk + beyond_linear + team.sum(d, [&](int j) {
      return v[j] * (at.gradient[j] + view.curvature[j] * (at.centre[j] + v[j] / 2.0));
    }));
    const double pool_loss =
        beyond_linear + team_dot(team, d, at.gradient, vectors + kFromNoiseFree * stride);
    write(kGeneralizationGap, (pool_loss - sums.sample_loss) * (rows / view.sampler.test_rows()));
  }
  if (at.error_blocks > 0) {
    const Real* w = vectors + kWholeIterate * stride;
    const double mistakes =
        rows * (at.soft_error + sums.mistakes) - sums.sample_mistakes * view.sampler.shape.slots.size;
    write(kTestError, test_error(view, 2 * mistakes, root(team_dot(team, d, w, w))));
  }
}

template <class Model, class Team, class Real>
TWINSGD_HD void measure_location_risks(const Team& team, const ProblemView& view, const Replicate<Real>& at,
                                       int checkpoint, double* value) {
  double* feature = at.scratch;
  team.each(view.d, [&](int j) { feature[j] = Model::feature(at.position(j), view.warp); });
  value[kExcessRisk] = view.alpha / 2 * team_dot(team, view.d, feature, feature);
  const Real* mean = at.points + 2 * view.sampler.twins * at.stride;
  if (view.column[kGeneralizationGap] >= 0) {
    const double* baseline = view.gap_baseline + std::size_t(checkpoint) * view.d;
    value[kGeneralizationGap] = view.alpha * team.sum(view.d, [&](int j) {
      return (feature[j] - baseline[j]) * view.point_scale[j] * mean[j];
    });
  }
  if (view.column[kEmpiricalExcessRisk] >= 0) {
    value[kEmpiricalExcessRisk] = view.alpha / 2 * team.sum(view.d, [&](int j) {
      const double residual = feature[j] - view.point_scale[j] * mean[j];
      return residual * residual;
    });
  }
}

/// Writes the metrics that were asked for to their columns among the replicate's `values`.
template <class Model, class Team, class Real>
TWINSGD_HD void measure(const Team& team, const ProblemView& view, const Replicate<Real>& at, int checkpoint,
                        double* values) {
  double value[kTunedMetrics] = {};
  if (view.sampler.twins > 0) measure_twins<Model>(team, view, at, checkpoint, value);
  if (view.column[kExcessRisk] >= 0 || view.column[kGeneralizationGap] >= 0 ||
      view.column[kEmpiricalExcessRisk] >= 0) {
    if constexpr (Model::kPool) {
      measure_pool_risks(team, view, at, value);
    } else {
      measure_location_risks<Model>(team, view, at, checkpoint, value);
    }
  }
  if (Model::kPool && view.column[kTestError] >= 0)
    value[kTestError] = test_error(view, at.half_mistakes, root(team_dot(team, view.d, at.w, at.w)));
  if (!team.leads()) return;
  TWINSGD_UNROLL
  for (int metric = 0; metric < kTunedMetrics; ++metric) {
    if (view.column[metric] >= 0)
      values[checkpoint * view.metric_count + view.column[metric]] = value[metric];
  }
}

}  // namespace twinsgd
