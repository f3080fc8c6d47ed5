// Error bars from moments.
#pragma once

#include "kernels/core/moments.hpp"

namespace twinsgd {

/// Below this many effective replicates an interval is not to be trusted, and no verdict is given.
inline constexpr double kFewReplicates = 200;

struct Interval {
  double low, high;
};

/// NaN for a single replicate.
double standard_error(const Moments& moments);

/// (sum |v|)^2 / sum v^2: how many replicates really carry the mean.
double effective_replicates(const Moments& moments);

/// Student's quantile that leaves `tail` above it.
double upper_quantile(double tail, double replicates);

/// Hall's (1992) interval, which removes the skewness of the studentised mean by a monotone cubic. For very
/// skewed values of both signs, it takes in the symmetric interval too.
Interval hall_interval(const Moments& moments, double quantile);

/// Among the sorted values, from 1.
struct Ranks {
  u64 middle;
  u64 low,
      high;  ///< Of a 95% interval, whatever the values' law. An end that is open is 0, or past the last.
};
Ranks ranks_of_quantile(double level, u64 replicates);

/// The relative error that target_error is held against; infinite while too few replicates carry the mean.
/// A mean below a hundredth of the mean of |v| counts as that much, or a zero mean could never pass.
double relative_error(const Moments& moments, bool zeros_are_exact);

}  // namespace twinsgd
