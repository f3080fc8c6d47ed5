// What a back end simulates. The tuned steppers take it as plain arrays in a basis of their own.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kernels/core/linear_control.hpp"
#include "kernels/core/method.hpp"
#include "kernels/core/metrics.hpp"
#include "kernels/core/models.hpp"
#include "kernels/core/moments.hpp"
#include "kernels/core/sampled_risks.hpp"
#include "kernels/core/sampler.hpp"
#include "kernels/core/schedule.hpp"
#include "kernels/core/summation.hpp"
#include "twinsgd/array.hpp"

namespace twinsgd {

/// A d x d matrix M that maps a row v to v M. One of the two is filled, or neither if there is no map.
struct LinearMap {
  std::vector<double> diagonal;
  std::vector<double> dense;  ///< Row-major, like every matrix here.

  /// M(i, j)
  double at(std::size_t i, std::size_t j, std::size_t d) const {
    if (!dense.empty()) return dense[i * d + j];
    return i != j ? 0 : diagonal.empty() ? 1 : diagonal[i];
  }
};

/// |v|^2 is the sum of diagonal_j v_j^2, or else |v factor|^2.
struct Norm {
  std::vector<double> diagonal;
  std::vector<double> factor;
};

/// For a rule that is not rotation invariant.
enum RuleMap {
  kToRule,    ///< From the model's gradient to the gradient in the user's coordinates.
  kFromRule,  ///< From the rule's direction D to P D in the simulation basis.
  kRuleMaps,
};

/// Without a pool, a point is variates times one of the first two.
struct DrawnPoints {
  std::vector<double> noise_stddev, noise_cholesky;
  std::vector<double> point_scale;
  double alpha = 1, warp = 0;
};

/// With a pool, a point is one of `rows` times `transform`.
struct PoolRows {
  std::shared_ptr<const Array> rows;
  std::vector<double> targets;
  LinearMap transform;
  bool sparse = false;  ///< Whether risks may be found from the non-zero entries of `rows` instead.
  std::vector<double> optimum;
  std::vector<double> margins;  ///< Of each row, at the optimum.
  /// Of the risk, at the optimum. It costs O(d^3), so it is worked out on first use.
  std::function<const std::vector<double>&()> inverse_hessian;
};

/// The part of a problem that the model and the preconditioner fix. Points of a sweep share it.
struct Space : DrawnPoints, PoolRows {
  int d = 0;             ///< The model's parameters.
  bool untuned = false;  ///< Whether no tuned stepper has the model. If so, only `d` and `rows` are set.
  ModelKind model;
  std::string outside_theory;  ///< What the paper assumes that the model lacks, if anything.

  std::vector<double> curvature;
  std::array<Norm, kNorms> norms;
  std::array<LinearMap, kRuleMaps> rule_maps;

  bool has_dense_rule_map() const {
    return !rule_maps[kToRule].dense.empty() || !rule_maps[kFromRule].dense.empty();
  }
};

class Definition;
struct DenseNetwork;

/// How many points a replicate must draw only to know its whole sample, if they far outnumber its draws.
inline u64 long_pass(u64 n, u64 draws) { return n >= 1 << 16 && n > 8 * draws ? n : 0; }
/// The sum of the Gaussian points that are never drawn is one more such point, so the quadratic makes no such
/// pass.
inline constexpr u64 kMostListedDraws = 1 << 20;

struct Problem : SampleDesign, MomentsReducer {
  std::shared_ptr<const Definition> definition;
  std::shared_ptr<const Space> space;
  bool tuned = true;  ///< False to run the definition even where a tuned stepper has its parts.
  /// For an untuned problem whose updates the network stepper can take. The definition does the rest.
  std::shared_ptr<const DenseNetwork> network;
  /// Whether each value must be the pair's own, where one that has the same mean and less noise would do.
  bool literal = false;
  std::string outside_theory;  ///< What a claim about SGD needs that an untuned method lacks.
  Precision precision = Precision::kDouble;
  Method method;
  Schedule schedule;
  std::vector<u64> checkpoints;
  std::vector<Metric> metrics;
  std::vector<double> start;

  /// The gap's control variate at each checkpoint: features of a fixed iterate, or with a pool each
  /// row's loss there less its loss at the optimum.
  std::vector<double> gap_baseline;
  std::shared_ptr<const LinearControl> linear_control;
  std::shared_ptr<const SampledRisks> sampled;  ///< Null if every checkpoint sums the whole pool.
  /// The same replicates again, each with twins aimed at a few of the checkpoints, and stopping at the last
  /// of those. Their values replace this problem's. Back ends ignore them: see engine/tiers.hpp.
  std::vector<std::shared_ptr<const Problem>> tiers;

  bool has_tuned_parts() const { return !space->untuned && !method.untuned; }
  bool asks(Metric metric) const {
    return std::find(metrics.begin(), metrics.end(), metric) != metrics.end();
  }
  bool asks_of_sample() const { return asks(kGeneralizationGap) || asks(kEmpiricalExcessRisk); }
  bool asks_risk() const { return asks(kExcessRisk) || asks_of_sample(); }
  bool asks_of_base() const { return !std::all_of(metrics.begin(), metrics.end(), needs_twins); }
  bool asks_dense_norm(int norm) const {
    return (asks(Metric(norm)) || (norm == kStabilityI && asks(kDistance))) &&
           !space->norms[norm].factor.empty();
  }
  // On a pool, the risks and the test error each come from a sample of its rows, or from all of them.
  bool samples_risks() const { return sampled && asks_risk() && sampled->checkpoints[0].risk_blocks > 0; }
  bool samples_errors() const {
    return sampled && asks(kTestError) && sampled->checkpoints[0].error_blocks > 0;
  }
  bool sums_risks() const { return pool_rows() > 0 && asks_risk() && !samples_risks(); }
  bool sums_errors() const { return asks(kTestError) && !samples_errors(); }
  /// Whether each replicate has a table of how often its sample holds each row of the pool.
  bool counts_rows() const {
    const bool weighs_sample = sums_risks() && asks_of_sample();
    return split ? (weighs_sample || sums_errors()) && pool_rows() <= most_counted_rows : weighs_sample;
  }
  /// Whether the sample's mean comes from a list of the slots that are drawn.
  bool lists_drawn_slots() const {
    return asks_of_sample() && space->model.is<Quadratic>() && tuned && has_tuned_parts() &&
           long_pass(n, draws()) > 0 && draws() <= kMostListedDraws;
  }
  /// What a replicate's pass over its sample counts for, in pair-steps.
  u64 sample_work() const {
    const bool passes = asks_of_sample() || asks(kTrainLoss) || asks(kTrainError);
    return passes && !split && !lists_drawn_slots() ? long_pass(n, draws()) : 0;
  }
  /// False if its tiers fill every cell.
  bool runs_itself() const { return tiers.empty() || asks_of_base(); }
  u64 steps() const { return checkpoints.back(); }
  u64 draws() const { return steps() * method.batch; }
  /// Whether it pays to make each point once and keep it.
  bool reuses_points() const { return method.revisits() && n < draws(); }
  u32 pool_rows() const { return space->rows ? u32(space->rows->rows) : 0; }
  std::size_t cells() const { return checkpoints.size() * metrics.size(); }
  u64 pair_steps(u64 replicates, u64 updates) const { return replicates * std::max(twins, 1) * updates; }
};

/// A problem as kernels see it, with every array in their own memory.
struct ProblemView {
  Sampler sampler;
  Method method;
  StepSizes step_sizes;
  int d;
  int metric_count;
  int column[kTunedMetrics];  ///< Where each metric goes among a checkpoint's values; -1 if not asked for.
  double warp, alpha;
  const u64* checkpoints;
  const double* diagonal[kNorms];  ///< Null for a dense norm.
  const double *curvature, *start, *point_scale, *optimum, *gap_baseline;
  ControlView linear;
  BlocksView blocks;
};

/// `place` takes a vector and returns its address in the back end's memory, or null if it is empty.
template <class Place>
ProblemView make_view(const Problem& problem, Place&& place) {
  TWINSGD_EXPECT(problem.n > 0 && problem.chunk % problem.group == 0);
  TWINSGD_EXPECT(problem.method.revisits() || problem.draws() <= problem.n);
  TWINSGD_EXPECT(!problem.method.has_epochs() || problem.method.batch <= problem.n);
  TWINSGD_EXPECT(!problem.split || problem.n < problem.pool_rows() + problem.test_file_rows);
  const Space& space = *problem.space;
  ProblemView view{};
  view.sampler =
      make_sampler(problem, problem.method.order, problem.method.batch, problem.pool_rows(), place);
  view.method = problem.method;
  view.step_sizes = problem.schedule.sizes();
  view.step_sizes.listed = place(problem.schedule.list());
  view.d = space.d;
  view.metric_count = int(problem.metrics.size());
  std::fill_n(view.column, kTunedMetrics, -1);
  for (int i = 0; i < view.metric_count; ++i) {
    if (problem.metrics[i] < kTunedMetrics) view.column[problem.metrics[i]] = i;
  }
  view.warp = space.warp;
  view.alpha = space.alpha;
  view.checkpoints = place(problem.checkpoints);
  for (int i = 0; i < kNorms; ++i) view.diagonal[i] = place(space.norms[i].diagonal);
  view.curvature = place(space.curvature);
  view.start = place(problem.start);
  view.point_scale = place(space.point_scale);
  view.optimum = place(space.optimum);
  view.gap_baseline = place(problem.gap_baseline);
  if (problem.linear_control) view.linear = make_control_view(*problem.linear_control, place);
  if (problem.sampled) {
    TWINSGD_EXPECT(!problem.samples_risks() || !problem.asks(kEmpiricalExcessRisk));
    const RowBlocks& blocks = *problem.sampled->blocks;
    view.blocks = {place(blocks.rows), place(blocks.weights), Range::of(blocks.count()),
                   key_of(problem.seed, Purpose::kBlock), problem.sampled->choice};
  }
  return view;
}

inline std::vector<u32> distinct(std::vector<u32> values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

/// A `rows` x `columns` matrix in the working precision, in zeros of `out_rows` x `stride`.
template <class Real>
std::vector<Real> padded(const std::vector<double>& matrix, std::size_t columns, std::size_t out_rows,
                         std::size_t stride) {
  std::vector<Real> out(matrix.empty() ? 0 : out_rows * stride);
  for (std::size_t i = 0; i * columns < matrix.size(); ++i) {
    std::copy_n(matrix.begin() + i * columns, columns, out.begin() + i * stride);
  }
  return out;
}

/// Each row's Anchor. Number i of a row's is at row * row_step + i * number_step.
template <class Real>
std::vector<Real> anchor_table(ModelKind model, const std::vector<double>& margins,
                               const std::vector<double>& targets, std::size_t row_step,
                               std::size_t number_step) {
  std::vector<Real> table(std::max(margins.size() * row_step, 4 * number_step));
  with_loss(model, [&]<class Loss>(Loss) {
    for (std::size_t row = 0; row < margins.size(); ++row) {
      const Anchor<double> anchor = Loss::anchor(margins[row], targets[row]);
      table[row * row_step] = Real(anchor.residual);
      for (int i = 0; i < 3; ++i) table[row * row_step + (i + 1) * number_step] = Real(anchor.saved[i]);
    }
  });
  return table;
}

}  // namespace twinsgd
