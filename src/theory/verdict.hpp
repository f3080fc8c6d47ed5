// Holds a measurement against a bound.
#pragma once

#include "kernels/core/moments.hpp"
#include "theory/bound.hpp"

namespace twinsgd {

/// Each interval that a verdict uses misses on a given side this seldom.
inline constexpr double kVerdictLevel = 1e-7;

/// One checkpoint's measurements.
struct Measured {
  std::array<const Moments*, kMetrics> moments{};
  double quantile = 0;  ///< At kVerdictLevel.
  double rounding = 0;  ///< The relative error of the arithmetic, which widens each interval.
  std::array<double, kMetrics> more_rounding{};  ///< Absolute, where this problem magnifies it.
  bool trusted = true;
};

/// Fills in the bound, mean, verdict, reason and side.
Judgement judge(const Bound& bound, Metric metric, const Measured& measured);

}  // namespace twinsgd
