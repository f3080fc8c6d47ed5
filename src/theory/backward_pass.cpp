// Going back from t gives h_k, each mode's response at t to the noise of update k. Every order's C_jl / N_jl
// is then a weighted sum of products v_j v_l, where v is one h_k or a sum of some.
#include "theory/backward_pass.hpp"

#include <numeric>

#include "kernels/core/interruption.hpp"
#include "kernels/cpu/parallel.hpp"

namespace twinsgd {
namespace {

constexpr double kMostModeUpdates = 2e10;
constexpr u64 kMostHeldSums = 1 << 24;
constexpr u64 kModesAtOnce = 256;

using Column = Eigen::ArrayXd;

u64 updates_of_epoch(const Problem& problem) { return problem.n / problem.method.batch; }

/// Under shuffle-once, each place of an epoch has its own sum, if any is drawn twice.
u64 held_sums(const Problem& problem, u64 t) {
  return problem.method.order.is<ShuffleOnce>() && t > updates_of_epoch(problem) ? updates_of_epoch(problem)
                                                                                 : 0;
}

/// The covariance of some neighbouring modes, from their responses.
class Covariance {
 public:
  Covariance(const Problem& problem, u64 t, Eigen::Index modes, const Matrix& coupling)
      : order_(problem.method.order),
        epoch_(updates_of_epoch(problem)),
        per_point_(1.0 / problem.n),
        per_draw_(1.0 / problem.method.batch),
        coupling_(coupling),
        by_place_(Eigen::ArrayXXd::Zero(modes, Eigen::Index(held_sums(problem, t)))),
        in_epoch_(Column::Zero(modes)) {
    moments.drift = moments.spread = in_epoch_;
  }

  ModeMoments moments;

  /// Updates come latest first.
  void add(u64 k, const Column& h) {
    if (by_place_.cols() > 0) {
      by_place_.col(Eigen::Index(k % epoch_)) += h;
    } else {
      add_product(order_.is<WithReplacement>() ? (1 - per_point_) * per_draw_ : per_draw_, h, h);
    }
    if (!order_.is<Reshuffle>()) {
      moments.drift += h;
      return;
    }
    in_epoch_ += h;
    if (k % epoch_ == 0) close_epoch();
  }

  void finish() {
    close_epoch();
    if (order_.is<WithReplacement>()) add_product(per_point_, moments.drift, moments.drift);
    for (const auto& sum : by_place_.colwise()) add_product(per_draw_, sum, sum);
  }

 private:
  /// Draws of two epochs share a point with probability 1 / n, and draws of one never do.
  void close_epoch() {
    add_product(2 * per_point_, in_epoch_, moments.drift);
    moments.drift += in_epoch_;
    in_epoch_ = 0;
  }

  void add_product(double weight, const Column& a, const Column& b) {
    moments.spread += weight * a * b;
    if (coupling_.size() > 0) moments.coupled += weight * a.matrix().dot(coupling_ * b.matrix());
  }

  const OrderKind order_;
  const u64 epoch_;
  const double per_point_, per_draw_;
  const Matrix& coupling_;
  Eigen::ArrayXXd by_place_;
  Column in_epoch_;
};

ModeMoments pass_over_modes(const Problem& problem, u64 t, const Column& rate, const Matrix& coupling) {
  const LinearRule rule = problem.method.linear_rule(0);
  Covariance covariance(problem, t, rate.size(), coupling);
  // The measured iterate's sensitivity to the iterate, to the velocity and to the average.
  Column X = Column::Zero(rate.size());
  Column V = X;
  Column h = X;
  double Y = 1;
  for (u64 k = t; k-- > 0;) {
    const double eta = problem.schedule.at(k);
    const double weight = problem.method.average_weight<double>(k);
    X += weight * Y;
    Y *= 1 - weight;
    h = V + (rule.nesterov ? 1 + rule.momentum : 1) * eta * X;
    V = rule.momentum * (V + (rule.nesterov ? rule.momentum : 1) * eta * X);
    X -= rate * h;
    covariance.add(k, h);
    if (k % 64 != 0) continue;
    stop_if_asked();
    // Denormals are slow, and once all is forgotten the earlier updates add nothing.
    X *= (X.abs() > 1e-150).cast<double>();
    V *= (V.abs() > 1e-150 * problem.schedule.largest()).cast<double>();
    Y = Y > 1e-150 ? Y : 0;
    if (Y == 0 && (X == 0).all() && (V == 0).all()) break;
  }
  covariance.finish();
  covariance.moments.decay = X + Y;
  return std::move(covariance.moments);
}

ModeMoments pass_by_squaring(const Problem& problem, u64 t, const Column& rate) {
  const double per_point = problem.method.order.is<SinglePass>() ? 0 : 1.0 / problem.n;
  ModeMoments all{rate, rate, rate};
  for (Eigen::Index j = 0; j < rate.size(); ++j) {
    Updates power = one_update(problem, rate[j]);
    Updates total;
    for (u64 left = t; left > 0; left /= 2, power = power.then(power)) {
      if (left % 2 == 1) total = total.then(power);
    }
    all.decay[j] = total.map(0, 0);
    all.drift[j] = total.sum[0];
    all.spread[j] = (1 - per_point) / problem.method.batch * total.squares(0, 0) +
                    per_point * total.sum[0] * total.sum[0];
  }
  return all;
}

}  // namespace

bool repeats_one_update(const Problem& problem, bool coupled) {
  const Method& method = problem.method;
  return !coupled && !method.averages() &&
         (method.order.is<SinglePass>() || method.order.is<WithReplacement>()) &&
         problem.schedule.constant_on(0, problem.steps());
}

Updates one_update(const Problem& problem, double rate) {
  const LinearRule rule = problem.method.linear_rule(0);
  const double eta = problem.schedule.at(0);
  const Eigen::RowVector2d h((rule.nesterov ? 1 + rule.momentum : 1) * eta, 1);
  Updates update{{}, h, h.transpose() * h};
  update.map << 1 - rate * h[0], -rate, rule.momentum * (rule.nesterov ? rule.momentum : 1) * eta,
      rule.momentum;
  return update;
}

bool backward_passes_fit(const Problem& problem, bool coupled) {
  if (repeats_one_update(problem, coupled)) return true;
  const double d = problem.space->d;
  const double updates = std::accumulate(problem.checkpoints.begin(), problem.checkpoints.end(), 0.0);
  return updates * (d + 16) * (coupled ? 1 + d / 8 : 1) <= kMostModeUpdates &&
         double(held_sums(problem, problem.steps())) * (coupled ? d : 1) <= kMostHeldSums;
}

ModeMoments backward_pass(const Problem& problem, u64 t, const Matrix& coupling) {
  TWINSGD_EXPECT(backward_passes_fit(problem, coupling.size() > 0));
  const Column rate = view_of(problem.space->curvature);
  if (repeats_one_update(problem, coupling.size() > 0)) return pass_by_squaring(problem, t, rate);
  if (coupling.size() > 0) return pass_over_modes(problem, t, rate, coupling);
  const auto width =
      Eigen::Index(std::min(kModesAtOnce, kMostHeldSums / std::max<u64>(held_sums(problem, t), 1)));
  ModeMoments all{rate, rate, rate};
  in_parallel(ceil_div(rate.size(), width), 10.0 * double(t) * double(rate.size()),
              [&](std::size_t part_number) {
                const Eigen::Index first = Eigen::Index(part_number) * width;
                const Eigen::Index size = std::min(width, rate.size() - first);
                const ModeMoments part = pass_over_modes(problem, t, rate.segment(first, size), coupling);
                all.decay.segment(first, size) = part.decay;
                all.drift.segment(first, size) = part.drift;
                all.spread.segment(first, size) = part.spread;
              });
  return all;
}

}  // namespace twinsgd
