// The choices of estimator = "auto" that need a short trial run: how much of the pool a checkpoint sums, the
// control variate's coefficients, and the number of twins.
#pragma once

#include <valarray>

#include "kernels/core/device.hpp"
#include "problem/sweep_point.hpp"

namespace twinsgd {

bool needs_pilot(const SweepPoint& point);

/// Replaces the point's problem. The trials run on this thread's core whatever the back end.
void apply_pilot(SweepPoint& point, Device& cpu);

/// The fewest blocks whose noise is small beside that of the replicates themselves, or null if the whole pool
/// would cost no more. With `controlled`, that is the noise which the control variate leaves.
std::shared_ptr<const SampledRisks> choose_blocks(const SweepPoint& point, bool controlled, Device& cpu);

using Values = std::valarray<double>;

double mean_of(const Values& x);
double covariance_of(const Values& x, const Values& y);

/// One cell of each replicate.
struct PilotCell {
  Values values;    ///< Uncorrected.
  Values controls;  ///< The control variate less its expectation; zeros if there is none.

  /// The multiple of the controls that leaves the values least variance, within safe limits.
  double best_coefficient() const;
};

/// The trial has streams of its own, and its values are not reported, so nothing that it decides can bias a
/// result. Any control variate has coefficients of 1.
std::vector<PilotCell> run_pilot(Problem problem, u64 replicates, Device& cpu);

}  // namespace twinsgd
