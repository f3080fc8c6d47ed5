// Where the weighted estimator aims its twins: the distribution q over draws.
#pragma once

#include "problem/dynamics.hpp"

namespace twinsgd {

/// A mixture over the checkpoints of a part that is uniform before the checkpoint, and the rest in
/// proportion to what a hit at each update leaves behind there.
std::vector<WeightPiece> importance_weights(const Dynamics& dynamics, const std::vector<u64>& checkpoints);

}  // namespace twinsgd
