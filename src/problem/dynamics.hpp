// A problem's method near the optimum, where every rule acts on each mode as heavy-ball momentum does. All of
// it is rough, and serves only choices that cannot bias a result.
#pragma once

#include "geometry/geometry.hpp"

namespace twinsgd {

class Dynamics {
 public:
  /// Both must outlive this.
  Dynamics(const Geometry& geometry, const Problem& problem) : geometry_(geometry), problem_(problem) {}

  const Problem& problem() const { return problem_; }
  const Modes& modes() const { return rule(0).adaptive ? geometry_.adaptive_modes() : geometry_.modes(); }
  LinearRule rule(u64 k) const { return problem_.method.linear_rule(k); }

  /// What multiplies eta in x <- x - eta v. `offset` is the size of the risk's own gradient.
  double step_factor(u64 k, double offset = 0) const;
  /// The same for the plain SGD that would move as fast along a slow mode.
  double speed(u64 k, double offset = 0) const { return step_factor(k, offset) / (1 - rule(k).momentum); }
  /// How far the gradient flow must run to reach the iterate that is measured at t.
  double flow_time(u64 t) const;
  /// The largest eta * step_factor * rate that is stable.
  double stability_limit() const;

 private:
  const Geometry& geometry_;
  const Problem& problem_;
};

/// For each list of weights on the modes, and each piece between two breaks: the sum over the piece's updates
/// of the weighted squares of the modes' responses, or of their sizes. The last break is the checkpoint.
std::vector<double> responses_by_piece(const Dynamics& dynamics, const std::vector<u64>& breaks,
                                       const std::vector<const std::vector<double>*>& weights, bool squared);

/// A mixture over the checkpoints of a part that is uniform before the checkpoint, and the rest in
/// proportion to what a hit at each update leaves behind there.
std::vector<WeightPiece> importance_weights(const Dynamics& dynamics, const std::vector<u64>& checkpoints);

}  // namespace twinsgd
