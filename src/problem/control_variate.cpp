#include "problem/control_variate.hpp"

#include "geometry/linearisation.hpp"
#include "kernels/cpu/interruption.hpp"

namespace twinsgd {
namespace {

/// A piece is about this share of its distance from the next checkpoint, or of the fastest mode's memory.
constexpr double kPieceShare = 0.2;

/// In updates.
std::vector<u64> piece_ends(const Problem& problem, double fastest) {
  std::vector<u64> ends;
  u64 before = 0;
  for (const u64 t : problem.checkpoints) {
    const double memory = 1 / (problem.schedule.recent(t) * fastest);
    const std::size_t first = ends.size();
    for (u64 end = t; end > before;) {
      ends.push_back(end);
      // A changing step is also followed on its way from the start.
      const double steady = problem.schedule.constant_on(before, end) ? HUGE_VAL : double(end);
      const double length = kPieceShare * std::min(std::max(double(t - end), memory), steady);
      end -= u64(std::clamp(length, 1.0, double(end - before)));
    }
    std::reverse(ends.begin() + std::ptrdiff_t(first), ends.end());
    before = t;
  }
  return ends;
}

/// Where the flow has got to when half of what a typical mode remembers at t has happened.
double middle_of_memory(const Problem& problem, const Path& path, u64 t) {
  const double time = problem.schedule.total(0, t);
  return time - std::min(time / 2, path.typical_memory() / 3);
}

}  // namespace

LinearControl make_linear_control(const Problem& problem, const Path& path,
                                  const std::vector<u64>& aimed_at) {
  const std::shared_ptr<const Linearisation> at =
      path.linearised(middle_of_memory(problem, path, aimed_at[aimed_at.size() / 2]));
  const std::vector<double>& rates = at->model.rates;
  const auto d = Eigen::Index(rates.size());
  const std::size_t width = control_width(int(d));
  const double n = problem.n;
  const double batch = problem.method.batch;
  LinearControl control;
  control.model = {at, &at->model};
  control.step = problem.schedule.largest() / batch;

  // The sums over all draws of the response h, and of h h^T.
  Vector sums = Vector::Zero(d);
  Matrix squares = Matrix::Zero(d, d);
  Vector decay(d);
  Vector gain(d);
  u64 first = 0;
  std::size_t checkpoint = 0;
  for (const u64 end : piece_ends(problem, *std::max_element(rates.begin(), rates.end()))) {
    stop_if_asked();
    const auto length = double(end - first);
    const double eta = std::max(0.0, problem.schedule.total(first, end)) / length;
    for (Eigen::Index j = 0; j < d; ++j) {
      const double shrink = std::clamp(eta * rates[j], 1e-300, 2.0);
      const double lost =
          shrink < 1 ? -std::expm1(length * std::log1p(-shrink)) : 1 - std::pow(1 - shrink, length);
      decay[j] = control.decays.emplace_back(float(1 - lost));
      gain[j] = control.step *
                control.gains.emplace_back(float(eta / batch / control.step * lost / (shrink * length)));
    }
    control.ends.push_back(end * problem.method.batch);
    control.decays.resize(control.ends.size() * width);
    control.gains.resize(control.ends.size() * width);
    sums = decay.cwiseProduct(sums) + length * batch * gain;
    for (Eigen::Index j = 0; j < d; ++j)
      squares.row(j) = decay[j] * squares.row(j).cwiseProduct(decay.transpose()) +
                       length * batch * gain[j] * gain.transpose();
    first = end;
    if (end != problem.checkpoints[checkpoint]) continue;

    // The covariance of the model's iterate, as for the exact values of the quadratic.
    const Matrix spread = at->covariance.cwiseProduct(
        problem.method.revisits() ? Matrix(sums * sums.transpose() / n + (1 - 1 / n) * squares) : squares);
    for (const Metric metric : problem.metrics) {
      control.expected.push_back(metric < kNorms ? 2 / n * spread.cwiseProduct(at->norms[metric]).sum()
                                 : metric == kExcessRisk ? spread.diagonal().dot(view_of(rates)) / 2
                                                         : 0);
      control.coefficients.push_back(has_linear_control(metric) ? 1 : 0);
    }
    if (problem.asks(kExcessRisk)) {
      const Vector slope = at->axes.transpose() * view_of(path.gradient(problem.schedule.total(0, end)));
      control.slopes.insert(control.slopes.end(), slope.begin(), slope.end());
    }
    ++checkpoint;
  }
  return control;
}

}  // namespace twinsgd
