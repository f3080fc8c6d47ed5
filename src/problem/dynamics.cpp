// docs/methods.md gives the backward pass. Here each piece takes its mean step, and is sampled at a few
// updates.
#include "problem/dynamics.hpp"

#include <map>

namespace twinsgd {
namespace {

constexpr u64 kSamplesOfAPiece = 8;
constexpr double kBandsPerDoubling = 3;

/// The measured iterate's sensitivity to the iterate and to the velocity, and its weight on this update's
/// iterate.
using Sensitivity = std::array<double, 3>;
using Transfer = std::array<Sensitivity, 3>;

Sensitivity applied(const Transfer& matrix, const Sensitivity& to) {
  Sensitivity out{};
  for (int i = 0; i < 3; ++i) out[i] = matrix[i][0] * to[0] + matrix[i][1] * to[1] + matrix[i][2] * to[2];
  // Denormals are slow.
  for (double& value : out) value = std::abs(value) < 1e-100 ? 0 : value;
  return out;
}

Transfer times(const Transfer& a, const Transfer& b) {
  const Transfer columns = {
      {{b[0][0], b[1][0], b[2][0]}, {b[0][1], b[1][1], b[2][1]}, {b[0][2], b[1][2], b[2][2]}}};
  return {applied(columns, a[0]), applied(columns, a[1]), applied(columns, a[2])};
}

Transfer power_of(Transfer matrix, u64 count) {
  Transfer result = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  for (; count > 0; count /= 2) {
    if (count % 2 == 1) result = times(result, matrix);
    if (count > 1) matrix = times(matrix, matrix);
  }
  return result;
}

/// Modes of about one rate are followed together, so the cost does not grow with d.
struct Band {
  double rate = 0;
  std::vector<double> weights;
  Sensitivity state{};
};

std::vector<Band> bands_of(const Modes& modes, const std::vector<const std::vector<double>*>& weights) {
  std::map<long, Band> by_rate;
  for (std::size_t j = 0; j < modes.rate.size(); ++j) {
    Band& band = by_rate[std::lround(kBandsPerDoubling * std::log2(std::max(modes.rate[j], 1e-300)))];
    band.rate = modes.rate[j];
    band.weights.resize(weights.size());
    for (std::size_t i = 0; i < weights.size(); ++i) band.weights[i] += (*weights[i])[j];
  }
  std::vector<Band> bands;
  bands.reserve(by_rate.size());
  for (auto& entry : by_rate) bands.push_back(std::move(entry.second));
  return bands;
}

struct PieceOfUpdates {
  u64 length;
  double eta, momentum, largest_rate;
  bool nesterov;
  double fading;  ///< The average's weight on an iterate, over its weight on the next.

  /// Takes the state back through the piece.
  double total_response(Band& band, bool squared) const {
    const double rate = std::min(band.rate, largest_rate);
    const double reach = nesterov ? eta * (1 + momentum) : eta;
    const double kept = momentum * (nesterov ? eta * momentum : eta);
    const Transfer step = {
        {{1 - rate * reach, -rate, 1 - rate * reach}, {kept, momentum, kept}, {0, 0, fading}}};
    const u64 samples = std::min(length, kSamplesOfAPiece);
    const Transfer stride = power_of(step, length / samples);
    double sum = 0;
    for (u64 i = 0; i < samples; ++i) {
      const double response = band.state[1] + reach * (band.state[0] + band.state[2]);
      sum += squared ? response * response : std::abs(response);
      band.state = applied(stride, band.state);
    }
    for (u64 i = 0; i < length % samples; ++i) band.state = applied(step, band.state);
    return sum * double(length) / double(samples);
  }
};

PieceOfUpdates piece_between(const Dynamics& dynamics, u64 first, u64 end) {
  const Problem& problem = dynamics.problem();
  const u64 middle = first + (end - first) / 2;
  const double eta = problem.schedule.total(first, end) / double(end - first) * dynamics.step_factor(middle);
  const double weight = problem.method.average_weight<double>(middle);
  const double fading =
      middle == 0 ? 0 : problem.method.average_weight<double>(middle - 1) * (1 - weight) / weight;
  const LinearRule rule = dynamics.rule(middle);
  return {end - first, eta, rule.momentum, 0.99 * dynamics.stability_limit() / eta, rule.nesterov, fading};
}

}  // namespace

std::vector<double> responses_by_piece(const Dynamics& dynamics, const std::vector<u64>& breaks,
                                       const std::vector<const std::vector<double>*>& weights, bool squared) {
  const std::size_t pieces = breaks.size() - 1;
  std::vector<Band> bands = bands_of(dynamics.modes(), weights);
  for (Band& band : bands) band.state = {0, 0, 1};
  std::vector<double> totals(weights.size() * pieces);
  for (std::size_t piece = pieces; piece-- > 0;) {
    const PieceOfUpdates updates = piece_between(dynamics, breaks[piece], breaks[piece + 1]);
    for (Band& band : bands) {
      const double response = updates.total_response(band, squared);
      for (std::size_t i = 0; i < weights.size(); ++i)
        totals[i * pieces + piece] += band.weights[i] * response;
    }
  }
  return totals;
}

double Dynamics::step_factor(u64 k, double offset) const {
  const LinearRule linear = rule(k);
  if (!linear.adaptive) return linear.gain;
  const double size = std::hypot(geometry_.gradient_size / std::sqrt(problem_.method.batch), offset);
  return linear.gain / (linear.size * size + linear.epsilon);
}

double Dynamics::flow_time(u64 t) const {
  // An average lags by about its window, or by half of it if that is the whole run.
  const double lag = 1 / problem_.method.average_weight<double>(t - 1) - 1;
  const u64 reached = t - u64(std::min(lag, double(t) / 2));
  // Momentum takes 1 / (1 - momentum) updates to reach its speed.
  const double start_up = 1 - std::pow(rule(0).momentum, double(reached) / 2);
  return problem_.schedule.total(0, reached) * speed(reached / 2) * start_up;
}

double Dynamics::stability_limit() const {
  const LinearRule linear = rule(0);
  return 2 * (1 + linear.momentum) / (linear.nesterov ? 1 + 2 * linear.momentum : 1);
}

}  // namespace twinsgd
