// Chooses how much of a large pool each replicate sums at each checkpoint.
#pragma once

#include "kernels/core/device.hpp"
#include "problem/sweep_point.hpp"

namespace twinsgd {

/// The fewest blocks whose noise is small beside that of the replicates themselves, or null if the whole pool
/// would cost no more. With `controlled`, that is the noise which the control variate leaves.
std::shared_ptr<const SampledRisks> choose_blocks(const SweepPoint& point, bool controlled, Device& cpu);

}  // namespace twinsgd
