// The first update at which an exact value reaches a level.
#include <bit>
#include <numbers>
#include <numeric>
#include "kernels/core/interruption.hpp"
#include "theory/backward_pass.hpp"
#include "theory/exact.hpp"

namespace twinsgd {
namespace {

/// Halves the run again and again, and passes over each stretch in which the risk must stay above the level.
/// Within a stretch, fresh noise only grows; and a mode's drift lies between its ends, unless it can turn.
class RiskSearch {
 public:
  RiskSearch(const SweepPoint& point, double level)
      : problem_(*point.problem),
        noise_(point.geometry->noise),
        rates_(problem_.space->curvature),
        level_(2 * level / point.geometry->alpha),
        per_point_(problem_.method.order.is<SinglePass>() ? 0 : 1.0 / problem_.n),
        per_draw_((1 - per_point_) / problem_.method.batch),
        powers_(std::bit_width(problem_.steps()) + 1),
        modes_(rates_.size()),
        ends_(rates_.size()) {
    for (std::vector<Updates>& of_length : powers_) of_length.reserve(rates_.size());
    for (const double rate : rates_) {
      Updates power = one_update(problem_, rate);
      const double half_trace = power.map.trace() / 2,
                   determinant = power.map(0, 0) * power.map(1, 1) - power.map(0, 1) * power.map(1, 0);
      const bool has_negative_root = determinant < -1e-15 || half_trace < 0;
      turns_.push_back(
          has_negative_root
              ? 1
              : std::atan2(std::sqrt(std::max(determinant - half_trace * half_trace, 0.0)), half_trace) /
                    std::numbers::pi);
      for (std::vector<Updates>& of_length : powers_) {
        of_length.push_back(power);
        power = power.then(power);
      }
    }
  }

  double first() { return first_within(0, int(powers_.size()) - 1); }

 private:
  struct Mode {
    Eigen::Vector2d state{1, 0};
    double drift = 0, squares = 0;
  };

  /// Among the 2^power updates after t. If there is none, the modes are left at their end.
  double first_within(u64 t, int power) {  // NOLINT(misc-no-recursion)
    const u64 length = u64(1) << power;
    if (t >= problem_.steps()) return HUGE_VAL;
    if (t + length <= problem_.steps()) {
      const bool may_reach = least_risk_within(power) <= level_;
      if (!may_reach) modes_.swap(ends_);
      if (!may_reach || power == 0) return may_reach ? double(t + 1) : HUGE_VAL;
    }
    const double early = first_within(t, power - 1);
    return std::isfinite(early) ? early : first_within(t + length / 2, power - 1);
  }

  /// A lower bound, which is exact for one update. It also finds the modes at the stretch's end.
  double least_risk_within(int power) {
    stop_if_asked();
    const double length = std::ldexp(1, power);
    double risk = 0;
    for (std::size_t j = 0; j < modes_.size(); ++j) {
      const Updates& updates = powers_[power][j];
      const Mode& from = modes_[j];
      Mode& to = ends_[j] = {updates.map * from.state, from.drift + updates.sum.dot(from.state),
                             from.squares + from.state.dot(updates.squares * from.state)};
      if (to.state.lpNorm<Eigen::Infinity>() < 1e-100) to.state.setZero();
      const double start = problem_.start[j] * problem_.start[j], shared = noise_[j] * per_point_,
                   rate = rates_[j];
      const Eigen::RowVector2d& h = powers_[0][j].sum;
      const bool settled = std::abs(from.state[0]) + rate * std::abs(from.state[1]) < 1e-14;
      const bool one_way = settled || (length * turns_[j] < 1 && h.dot(from.state) * h.dot(to.state) >= 0);
      // The decay is 1 - rate * drift, and this drift makes their two terms least.
      double drift = start > 0 ? start * rate / (start * rate * rate + shared) : 0;
      if (one_way) drift = std::clamp(drift, std::min(from.drift, to.drift), std::max(from.drift, to.drift));
      if (power == 0) drift = to.drift;
      const double decay = drift == to.drift ? to.state[0] : 1 - rate * drift;
      risk += start * decay * decay + shared * drift * drift +
              noise_[j] * per_draw_ * (power == 0 ? to : from).squares;
    }
    return risk;
  }

  const Problem& problem_;
  const std::vector<double>&noise_, &rates_;
  const double level_, per_point_, per_draw_;
  std::vector<std::vector<Updates>> powers_;  ///< Of each power of two, by mode.
  std::vector<double> turns_;  ///< How often in an update each mode's response can change its sign.
  std::vector<Mode> modes_, ends_;
};

}  // namespace

double first_update_at_most(const SweepPoint& point, double level) {
  constexpr u64 kFewestAtOnce = 64, kMostAtOnce = 1 << 16;
  const u64 steps = point.problem->steps();
  if (point.problem->metrics[0] == kExcessRisk && repeats_one_update(*point.problem, false))
    return RiskSearch(point, level).first();
  SweepPoint each = point;
  const auto problem = std::make_shared<Problem>(*point.problem);
  each.problem = problem;
  for (u64 done = 0; done < steps; done = problem->steps()) {
    stop_if_asked();
    problem->checkpoints.resize(std::min(steps - done, std::clamp(done / 4, kFewestAtOnce, kMostAtOnce)));
    std::iota(problem->checkpoints.begin(), problem->checkpoints.end(), done + 1);
    const std::vector<double> values = exact_values(each);
    const auto found = std::ranges::find_if(values, [&](double value) { return !(value > level); });
    if (found != values.end())
      return std::isnan(*found) ? kNoValue : double(problem->checkpoints[found - values.begin()]);
  }
  return HUGE_VAL;
}

}  // namespace twinsgd
