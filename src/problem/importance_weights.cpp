
#include <cmath>
#include <numeric>

#include "kernels/core/interruption.hpp"
#include "problem/dynamics.hpp"

namespace twinsgd {
namespace {

/// All weights together; small enough that twins times this fits 64 bits.
constexpr double kTotalWeight = 0x1p51;

/// Whether updates with one step size have the same effect, wherever they come.
bool has_plain_response(const Problem& problem) {
  return problem.method.rule.is<Sgd>() && !problem.method.averages() && problem.schedule.list().empty();
}

/// Pieces double in length back from the checkpoint, and also on from where the updates start to differ.
std::vector<u64> breaks_before(u64 checkpoint, const Problem& problem) {
  std::vector<u64> breaks = {0, checkpoint};
  for (u64 gap = 1; gap < checkpoint; gap *= 2) breaks.push_back(checkpoint - gap);
  const u64 alike = has_plain_response(problem) ? problem.schedule.sizes().flat_until : 1;
  for (u64 k = std::max<u64>(alike, 1); k < checkpoint; k *= 2) breaks.push_back(k);
  // A list can rise and fall anywhere.
  for (u64 i = 1; i < 16 && !problem.schedule.list().empty(); ++i) breaks.push_back(checkpoint * i / 16);
  std::sort(breaks.begin(), breaks.end());
  breaks.erase(std::unique(breaks.begin(), breaks.end()), breaks.end());
  return breaks;
}

/// A distance remembers a hit through the square of each later factor, and a loss through the factor itself.
struct Memory {
  bool squared;
  std::vector<const std::vector<double>*> weights;
  bool rooted = false;  ///< Whether the metric is the square root of such a sum.
};

/// Adds to `shares`, for each of the memory's weights, a distribution over the pieces.
void add_shares(const Memory& memory, const Dynamics& dynamics, const std::vector<u64>& breaks,
                std::vector<double>& shares) {
  std::vector<double> left = responses_by_piece(dynamics, breaks, memory.weights, memory.squared);
  for (auto row = left.begin(); row != left.end(); row += std::ssize(shares)) {
    for (std::ptrdiff_t piece = 0; memory.rooted && piece < std::ssize(shares); ++piece)
      row[piece] = std::sqrt(row[piece] * double(breaks[piece + 1] - breaks[piece]));
    const double total = std::accumulate(row, row + std::ssize(shares), 0.0);
    if (!(total > 0) || !std::isfinite(total)) continue;
    for (std::ptrdiff_t piece = 0; piece < std::ssize(shares); ++piece) shares[piece] += row[piece] / total;
  }
}

/// Each checkpoint's share of the twins. Later ones need more, since earlier hits add to their variance,
/// and so do the two ends, which borrow twins from one neighbour only. Among three these effects are slight.
std::vector<double> checkpoint_mixture(std::size_t count) {
  std::vector<double> mixture(count);
  const double rise = count > 3 ? 0.5 : 0;
  const double end = count > 3 ? 1.5 : 1.2;
  for (std::size_t c = 0; c < count; ++c)
    mixture[c] = (1 + rise * double(c) / double(count)) * (c == 0 || c + 1 == count ? end : 1);
  const double total = std::accumulate(mixture.begin(), mixture.end(), 0.0);
  for (double& share : mixture) share /= total;
  return mixture;
}

}  // namespace

std::vector<WeightPiece> importance_weights(const Dynamics& dynamics, const std::vector<u64>& checkpoints) {
  const Problem& problem = dynamics.problem();
  const Modes& modes = dynamics.modes();
  const u64 batch = problem.method.batch;
  // An adaptive rule's response is known less well.
  const double uniform = dynamics.rule(0).adaptive ? 0.2 : 0.05;
  Memory distance{true, {}};
  for (int norm = 0; norm < kNorms; ++norm) {
    if (problem.asks(Metric(norm))) distance.weights.push_back(&modes.distance[norm]);
  }
  // Each entry changes the weight of all draws from its own onwards.
  std::vector<std::pair<u64, u64>> changes;
  const std::vector<double> mixture = checkpoint_mixture(checkpoints.size());
  for (std::size_t c = 0; c < mixture.size(); ++c) {
    stop_if_asked();
    const u64 checkpoint = checkpoints[c];
    const std::vector<u64> breaks = breaks_before(checkpoint, problem);
    std::vector<double> shares(breaks.size() - 1);
    if (!distance.weights.empty()) add_shares(distance, dynamics, breaks, shares);
    if (problem.asks(kLossStability)) add_shares({false, {&modes.loss}}, dynamics, breaks, shares);
    if (problem.asks(kDistance))
      add_shares({true, {&modes.distance[kStabilityI]}, true}, dynamics, breaks, shares);
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    u64 previous = 0;
    for (std::size_t piece = 0; piece < shares.size(); ++piece) {
      const double aimed = total > 0 ? shares[piece] / total / double(breaks[piece + 1] - breaks[piece])
                                     : 1 / double(checkpoint);
      const double density =
          (uniform / double(checkpoint) + (1 - uniform) * aimed) * mixture[c] / double(batch);
      const auto weight = u64(std::ceil(density * (1 - problem.unaimed_share) * kTotalWeight));
      changes.emplace_back(breaks[piece] * batch, weight - previous);
      previous = weight;
    }
    changes.emplace_back(checkpoint * batch, 0 - previous);
  }
  std::sort(changes.begin(), changes.end());
  std::vector<WeightPiece> pieces = {{0, 0, 0}};
  for (const auto& [start, change] : changes) {
    const WeightPiece last = pieces.back();
    if (start != last.start)
      pieces.push_back({start, last.weight, last.before + (start - last.start) * last.weight});
    pieces.back().weight += change;
  }
  return pieces;
}

}  // namespace twinsgd
