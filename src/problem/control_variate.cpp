#include "problem/control_variate.hpp"

#include "kernels/core/interruption.hpp"
#include "problem/model_covariance.hpp"
#include "problem/noise_free_run.hpp"

namespace twinsgd {
namespace {

/// A piece is about this share of its distance from the next checkpoint, or of the fastest mode's memory.
constexpr double kPieceShare = 0.2;

/// A response below this share of the largest is left out of the expectations.
constexpr double kForgotten = 1e-10;

/// In updates.
std::vector<u64> piece_ends(const Dynamics& dynamics, double fastest) {
  const Problem& problem = dynamics.problem();
  const LinearRule rule = dynamics.rule(0);
  const bool changes = rule.adaptive || problem.method.average.is<UniformAverage>();
  std::vector<u64> ends;
  u64 before = 0;
  for (const u64 t : problem.checkpoints) {
    double memory = 1 / (problem.schedule.recent(t) * dynamics.speed(t - 1) * fastest);
    // The response also takes some updates to rise.
    if (rule.momentum > 0) memory = std::min(memory, 1 / (1 - rule.momentum));
    if (problem.method.averages())
      memory = std::min(memory, 1 / problem.method.average_weight<double>(t - 1));
    const std::size_t first = ends.size();
    for (u64 end = t; end > before;) {
      ends.push_back(end);
      // A changing step is also followed on its way from the start.
      const double steady = !changes && problem.schedule.constant_on(before, end) ? HUGE_VAL : double(end);
      const double length = kPieceShare * std::min(std::max(double(t - end), memory), steady);
      end -= u64(std::clamp(length, 1.0, double(end - before)));
    }
    std::reverse(ends.begin() + std::ptrdiff_t(first), ends.end());
    before = t;
  }
  return ends;
}

/// Where the flow has got to when half of what a typical mode remembers at t has happened.
double middle_of_memory(const Dynamics& dynamics, const Path& path, u64 t) {
  const double time = dynamics.flow_time(t);
  return dynamics.problem().method.averages() ? time : time - std::min(time / 2, path.typical_memory() / 3);
}

/// Some updates of one mode: state <- decay * state + gain * (a push that is the same in each). Its parts are
/// as in kMostControlParts.
struct PieceMap {
  double decay[kMostControlParts][kMostControlParts] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  double gain[kMostControlParts] = {};

  PieceMap then(const PieceMap& next) const {
    PieceMap both;
    for (int i = 0; i < kMostControlParts; ++i) {
      const double* by = next.decay[i];
      both.gain[i] = next.gain[i] + by[0] * gain[0] + by[1] * gain[1] + by[2] * gain[2];
      for (int j = 0; j < kMostControlParts; ++j) {
        const double entry = by[0] * decay[0][j] + by[1] * decay[1][j] + by[2] * decay[2][j];
        // Denormals are slow.
        both.decay[i][j] = std::abs(entry) < 1e-30 ? 0 : entry;
      }
    }
    return both;
  }
};

/// The velocity is held times `unit`, a typical step, so that f32 has the range for it.
PieceMap map_of_piece(const LinearRule& rule, double eta, double rate, double weight, double unit,
                      u64 length) {
  const double reach = eta * (rule.nesterov ? 1 + rule.momentum : 1);
  const double coast = -eta * rule.momentum * (rule.nesterov ? rule.momentum : 1) / unit,
               kept = 1 - reach * rate;
  PieceMap power{
      {{1 - weight, weight * kept, weight * coast}, {0, kept, coast}, {0, unit * rate, rule.momentum}},
      {weight * reach, reach, -unit}};
  PieceMap total;
  for (; length > 0; length /= 2) {
    if (length % 2 == 1) total = total.then(power);
    if (length > 1) power = power.then(power);
  }
  return total;
}

/// With one part, that is the iterate.
void add_piece(LinearControl& control, const Dynamics& dynamics, const Eigen::ArrayXd& etas, u64 first,
               u64 end) {
  const Method& method = dynamics.problem().method;
  const std::vector<double>& rates = control.model->rates;
  const std::size_t width = control_width(int(rates.size())), parts = control.parts,
                    skipped = parts == 1 ? 1 : 0;
  const std::size_t piece = control.ends.size();
  control.ends.push_back(end * method.batch);
  control.decays.resize((piece + 1) * parts * parts * width);
  control.gains.resize((piece + 1) * parts * width);
  const LinearRule rule = dynamics.rule(0);
  const double weight = mean_average_weight(method, first, end), limit = 0.99 * dynamics.stability_limit();
  for (std::size_t j = 0; j < rates.size(); ++j) {
    const double rate = std::max(rates[j], 0.0), eta = std::min(etas[Eigen::Index(j)], limit / rate);
    const PieceMap map = map_of_piece(rule, eta, rate, weight, control.step * method.batch, end - first);
    for (std::size_t i = 0, row = piece * parts; i < parts; ++i, ++row) {
      control.gains[row * width + j] =
          float(map.gain[skipped + i] / double((end - first) * method.batch) / control.step);
      for (std::size_t k = 0; k < parts; ++k)
        control.decays[(row * parts + k) * width + j] = float(map.decay[skipped + i][skipped + k]);
    }
  }
}

/// What the rounded tables leave of each piece's draws, after the last piece so far.
WeightedDraws responses_of(const LinearControl& control, u32 batch) {
  const auto d = Eigen::Index(control.model->rates.size()), width = Eigen::Index(control_width(int(d)));
  const Eigen::Index parts = control.parts, pieces = std::ssize(control.ends);
  const auto row_of = [&](const std::vector<float>& table, Eigen::Index row) {
    return Eigen::Map<const Eigen::ArrayXf>(&table[row * width], d).cast<double>();
  };
  Matrix weights(pieces, d);
  Eigen::ArrayXXd measured = Eigen::ArrayXXd::Zero(d, parts), earlier = measured;
  measured.col(0) = 1;
  Eigen::Index piece = pieces;
  while (piece > 0 && measured.abs().maxCoeff() > kForgotten) {
    weights.row(--piece).setZero();
    earlier = 0;
    for (Eigen::Index i = 0, row = piece * parts; i < parts; ++i, ++row) {
      weights.row(piece).array() += control.step * (measured.col(i) * row_of(control.gains, row)).transpose();
      for (Eigen::Index k = 0; k < parts; ++k)
        earlier.col(k) += measured.col(i) * row_of(control.decays, row * parts + k);
    }
    measured.swap(earlier);
  }
  WeightedDraws draws{{}, weights.bottomRows(pieces - piece)};
  for (; piece <= pieces; ++piece) draws.starts.push_back(piece == 0 ? 0 : control.ends[piece - 1] / batch);
  return draws;
}

void add_expectations(LinearControl& control, const Problem& problem, const Linearisation& at) {
  const auto [sum, squares] = slot_weights(problem, responses_of(control, problem.method.batch));
  // Two rows of a split are never the same one.
  const double distinct = problem.split ? 1.0 / (problem.pool_rows() - 1) : 0;
  const Matrix spread = (1 + distinct) * at.covariance.cwiseProduct(squares);
  const Vector of_base =
      spread.diagonal() - distinct * at.covariance.diagonal().cwiseProduct(sum.cwiseAbs2());
  for (const Metric metric : problem.metrics) {
    control.expected.push_back(metric < kNorms ? 2.0 / problem.n * spread.cwiseProduct(at.norms[metric]).sum()
                               : metric == kExcessRisk ? of_base.dot(view_of(at.model.rates)) / 2
                                                       : 0);
    control.coefficients.push_back(has_linear_control(metric) ? 1 : 0);
  }
}

}  // namespace

LinearControl make_linear_control(const Problem& problem, const Geometry& geometry, const Path& path,
                                  const std::vector<u64>& aimed_at) {
  const Dynamics dynamics(geometry, problem);
  const std::shared_ptr<const Linearisation> at =
      dynamics.rule(0).adaptive
          ? path.linearised_for_adaptive()
          : path.linearised(middle_of_memory(dynamics, path, aimed_at[aimed_at.size() / 2]));
  LinearControl control;
  control.model = {at, &at->model};
  control.step =
      problem.schedule.largest() * dynamics.step_factor(problem.steps() - 1) / problem.method.batch;
  control.parts = dynamics.rule(0).momentum > 0 || problem.method.averages() ? kMostControlParts : 1;
  NoiseFreeRun run(problem, path, *at);
  u64 first = 0;
  std::size_t checkpoint = 0;
  for (const u64 end : piece_ends(dynamics, std::ranges::max(at->model.rates))) {
    stop_if_asked();
    add_piece(control, dynamics, run.advance(end), first, end);
    first = end;
    if (end != problem.checkpoints[checkpoint]) continue;
    add_expectations(control, problem, *at);
    if (problem.asks(kExcessRisk)) {
      const Vector slope = at->axes.transpose() * run.gradient();
      control.slopes.insert(control.slopes.end(), slope.begin(), slope.end());
    }
    ++checkpoint;
  }
  return control;
}

}  // namespace twinsgd
