// Chooses a point's arithmetic, checks that its values fit, and bounds what its rounding does to the means.
// docs/methods.md gives the rules.
#pragma once

#include "experiment/settings.hpp"
#include "geometry/geometry.hpp"

namespace twinsgd {

/// How far apart, as a share of their size, two sound ways to one mean can come out.
inline double usual_rounding(bool in_f32) { return in_f32 ? 1e-5 : 1e-12; }

struct Arithmetic {
  Precision precision = Precision::kDouble;
  /// For each cell, the most that rounding moves its mean, as a share of the mean of |value|.
  std::vector<double> rounding;
  /// Why this precision cannot resolve the problem, and the remedy; or empty.
  std::string doubt;
};

/// It does not depend on the number of replicates, so that more of them add to the stored work.
Arithmetic choose_arithmetic(const Settings& settings, const Geometry& geometry, const Problem& problem,
                             double start_excess_risk);

/// The same for the network stepper.
Arithmetic network_arithmetic(const Settings& settings, const Pool& pool, const Problem& problem);

/// A value that no run with a stable step would reach: kDivergenceLimit, unless the problem itself is huge.
/// Throws an InputError if its values are too large or too small to take moments of.
double divergence_limit(const Geometry& geometry, const Problem& problem, double start_excess_risk);

}  // namespace twinsgd
