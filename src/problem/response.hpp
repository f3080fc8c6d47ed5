// What a hit at each update leaves behind at a checkpoint, for any rule, average and schedule.
#pragma once

#include "problem/dynamics.hpp"

namespace twinsgd {

/// For each list of weights on the modes, and each piece between two breaks: the sum over the piece's updates
/// of the weighted squares of the modes' responses, or of their sizes. The last break is the checkpoint.
std::vector<double> responses_by_piece(const Dynamics& dynamics, const std::vector<u64>& breaks,
                                       const std::vector<const std::vector<double>*>& weights, bool squared);

}  // namespace twinsgd
