// Where the weighted estimator aims its twins: the distribution q over updates.
#pragma once

#include "model/geometry.hpp"

namespace twinsgd {

/// The sum of the steps of updates [0, t), to a few digits. For choices that cannot bias a result.
double rough_time(const Schedule& schedule, u64 t);

/// A mixture over the checkpoints of a twentieth that is uniform before the checkpoint, and the rest in
/// proportion to what a hit at each update leaves behind there.
std::vector<AimPiece> make_aim(const Modes& modes, const Problem& problem,
                               const std::vector<u64>& checkpoints);

}  // namespace twinsgd
