// A short trial of a problem, from which estimator = "auto" makes its choices.
#pragma once

#include <valarray>

#include "kernels/core/device.hpp"

namespace twinsgd {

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
/// result.  Any control variate has coefficients of 1.
std::vector<PilotCell> run_pilot(Problem problem, u64 replicates, Device& cpu);

}  // namespace twinsgd
