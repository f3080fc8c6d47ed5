// Where the weighted estimator aims its twins: the distribution q over updates.
#pragma once

#include "geometry/geometry.hpp"

namespace twinsgd {

/// A mixture over the checkpoints of a twentieth that is uniform before the checkpoint, and the rest in
/// proportion to what a hit at each update leaves behind there.
std::vector<WeightPiece> importance_weights(const Modes& modes, const Problem& problem,
                                            const std::vector<u64>& checkpoints);

}  // namespace twinsgd
