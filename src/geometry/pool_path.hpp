// A coarse gradient flow of a pool's risk. Any path keeps the estimates unbiased; a good one makes
// them less noisy.
#pragma once

#include "geometry/expansion.hpp"
#include "geometry/frame.hpp"

namespace twinsgd {

/// f(x) - f*, which keeps its digits near the optimum.
double excess_risk_at(const PoolFit& fit, const Vector& x);

/// |P a|^2_H for each row a: the squared length of its largest update, for a unit step.
Vector update_squares(const PoolFit& fit, const Frame& frame);

/// `squares` gives update_squares(), which all starts share.
std::shared_ptr<const Path> make_pool_path(std::shared_ptr<const PoolFit> fit,
                                           std::shared_ptr<const Frame> frame, Basis basis,
                                           std::function<const Vector&()> squares, Vector start);

}  // namespace twinsgd
