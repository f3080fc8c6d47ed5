// What a back end simulates: plain arrays in the simulation basis.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "kernels/core/model.hpp"
#include "kernels/core/moments.hpp"
#include "kernels/core/sampler.hpp"
#include "kernels/core/update.hpp"
#include "twinsgd/array.hpp"

namespace twinsgd {

/// The first kNorms of these are squared distances, in the order of Space::norms.
enum Metric : int {
  kStabilityH,
  kStabilityPinv,
  kStabilityI,
  kExcessRisk,
  kGeneralizationGap,
  kLossStability,
  kEmpiricalExcessRisk,
  kMetrics,
};
inline constexpr int kNorms = 3;

inline bool needs_twins(Metric metric) { return metric < kNorms || metric == kLossStability; }

/// |v|^2 is the sum of diagonal_j v_j^2, or else |v factor|^2. Matrices here are d x d and row-major.
struct Norm {
  std::vector<double> diagonal;
  std::vector<double> factor;
};

/// The part of a problem that the model and the preconditioner fix. Points of a sweep share it.
struct Space {
  ModelKind model = ModelKind::kQuadratic;
  int d = 0;
  double shape = 0;
  std::vector<double> curvature;
  std::array<Norm, kNorms> norms;

  // Without a pool, a point is spread * variates, or else variates times the matrix colour.
  std::vector<double> spread;
  std::vector<double> colour;
  std::vector<double> point_scale;
  double alpha = 1;

  // With a pool, a point is one of `rows` times the matrix `transform`.
  std::shared_ptr<const Array> rows;
  std::vector<double> transform;
  std::vector<double> optimum;
  std::vector<double> margins;  ///< Of each row, at the optimum.
  /// Of the risk, at the optimum. It is dear, so it is worked out on first use.
  std::function<const std::vector<double>&()> inverse_hessian;
};

struct Problem {
  std::shared_ptr<const Space> space;
  Precision precision = Precision::kDouble;
  Schedule schedule;
  u64 seed = 0;
  u32 n = 0;
  bool single_pass = false;
  int twins = 1;  ///< 0 when no metric needs one.
  int chunk = 1;  ///< Replicates that are reduced together.
  int group = 1;  ///< Neighbouring replicates whose mean counts as one value. It divides `chunk`.
  double divergence_limit = kDivergenceLimit;  ///< A larger value marks its cell as diverged.
  std::vector<u64> checkpoints;
  std::vector<Metric> metrics;
  std::vector<double> start;
  std::vector<AimPiece> aim;   ///< Empty for the plain estimator.
  std::vector<u64> influence;  ///< See Sampler.
  /// The gap's control variate at each checkpoint: features of a fixed iterate, or with a pool each
  /// row's loss there less its loss at the optimum.
  std::vector<double> control;
  /// The same replicates again, each with twins aimed at a few of the checkpoints, and stopping at the last
  /// of those. Their values replace this problem's. Back ends ignore them: see engine/tiers.hpp.
  std::vector<std::shared_ptr<const Problem>> tiers;

  bool asks(Metric metric) const {
    return std::find(metrics.begin(), metrics.end(), metric) != metrics.end();
  }
  bool asks_of_sample() const { return asks(kGeneralizationGap) || asks(kEmpiricalExcessRisk); }
  bool asks_risk() const { return asks(kExcessRisk) || asks_of_sample(); }
  bool asks_dense_norm(int norm) const { return asks(Metric(norm)) && !space->norms[norm].factor.empty(); }
  /// False if its tiers fill every cell.
  bool runs_itself() const { return tiers.empty() || asks_risk(); }
  u64 steps() const { return checkpoints.back(); }
  u32 pool_rows() const { return space->rows ? u32(space->rows->rows) : 0; }
  std::size_t cells() const { return checkpoints.size() * metrics.size(); }
  u64 pair_steps(u64 replicates, u64 updates) const { return replicates * std::max(twins, 1) * updates; }
};

/// A problem as kernels see it, with every array in their own memory.
struct ProblemView {
  Sampler sampler;
  Schedule schedule;
  int d;
  int metric_count;
  int column[kMetrics];  ///< Where each metric goes among a checkpoint's values; -1 if not asked for.
  double shape, alpha;
  const u64* checkpoints;
  const double* diagonal[kNorms];  ///< Null for a dense norm.
  const double *curvature, *spread, *start, *point_scale, *optimum, *control;
};

/// `place` takes a vector and returns its address in the back end's memory, or null if it is empty.
template <class Place>
ProblemView make_view(const Problem& problem, Place&& place) {
  const Space& space = *problem.space;
  ProblemView view{};
  view.sampler = {key_of(problem.seed, Purpose::kIndex),
                  key_of(problem.seed, Purpose::kSample),
                  key_of(problem.seed, Purpose::kReplacement),
                  key_of(problem.seed, Purpose::kAim),
                  key_of(problem.seed, Purpose::kChoice),
                  Range::of(problem.n),
                  Range::of(problem.pool_rows()),
                  problem.single_pass,
                  problem.twins,
                  place(problem.aim),
                  u32(std::max<std::size_t>(problem.aim.size(), 1) - 1),
                  place(problem.influence)};
  view.schedule = problem.schedule;
  view.d = space.d;
  view.metric_count = int(problem.metrics.size());
  std::fill_n(view.column, kMetrics, -1);
  for (int i = 0; i < view.metric_count; ++i) view.column[problem.metrics[i]] = i;
  view.shape = space.shape;
  view.alpha = space.alpha;
  view.checkpoints = place(problem.checkpoints);
  for (int i = 0; i < kNorms; ++i) view.diagonal[i] = place(space.norms[i].diagonal);
  view.curvature = place(space.curvature);
  view.spread = place(space.spread);
  view.start = place(problem.start);
  view.point_scale = place(space.point_scale);
  view.optimum = place(space.optimum);
  view.control = place(problem.control);
  return view;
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

/// Rows of the pool's anchors at the optimum, one field after another, each `stride` long.
template <class Real>
std::vector<Real> anchor_table(const Space& space, std::size_t stride) {
  std::vector<Real> table(4 * stride);
  for (std::size_t i = 0; i < space.margins.size(); ++i) {
    const Logistic::Anchor<double> anchor = Logistic::anchor(space.margins[i]);
    table[i] = Real(anchor.depth);
    table[stride + i] = Real(anchor.tail);
    table[2 * stride + i] = Real(anchor.fold);
    table[3 * stride + i] = Real(anchor.weight);
  }
  return table;
}

}  // namespace twinsgd
