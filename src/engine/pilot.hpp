// The choices of estimator = "auto" that need a short trial run: how much of the pool a checkpoint sums, the
// control variate's coefficients, and the number of twins.
#pragma once

#include "kernels/core/device.hpp"
#include "problem/sweep_point.hpp"

namespace twinsgd {

bool needs_pilot(const SweepPoint& point);

/// Replaces the point's problem. The trials run on this thread's core whatever the back end.
void apply_pilot(SweepPoint& point, Device& cpu);

}  // namespace twinsgd
