// The choices of estimator = "auto" that need a short trial run: the control variate's coefficients, and the
// number of twins.
#pragma once

#include "problem/sweep_point.hpp"

namespace twinsgd {

/// Replaces the problem of a point for which takes_pilot(). The trial has streams of its own, and its values
/// are not used. It runs on this thread's core whatever the back end, so a GPU never waits for it.
void apply_pilot(SweepPoint& point);

}  // namespace twinsgd
