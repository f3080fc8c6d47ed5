// Builds a problem's linear control variate, and works out its expectation.
#pragma once

#include "geometry/geometry.hpp"

namespace twinsgd {

/// For SGD on a pool, sampled with replacement or in a single pass. The model is taken near the checkpoints
/// `aimed_at`. Every coefficient is 1.
LinearControl make_linear_control(const Problem& problem, const Geometry& geometry, const Path& path,
                                  const std::vector<u64>& aimed_at);

}  // namespace twinsgd
