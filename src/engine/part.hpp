// What is simulated and stored as one, and when it has enough replicates.
#pragma once

#include <string>
#include <vector>
#include "kernels/core/metrics.hpp"
#include "kernels/core/moments.hpp"

namespace twinsgd {

struct StoppingRule {
  u64 chunk = 1;
  u64 replicates = 0;
  /// If not 0, this many run first and are doubled until they can be trusted, up to `replicates`.
  u64 first_look = 0;
  double target_error = 0;
};

/// What is known in advance of how far the replicates can be trusted: see trust.hpp.
struct TrustLimits {
  bool weighted = true;
  std::string doubt;            ///< Why no number of replicates gives intervals that can be trusted.
  double least_replicates = 0;  ///< To draw a pool's rare rows often enough,
  std::size_t rarest_row = 0;   ///< of which this is the largest.
  bool may_be_chaotic = false;  ///< Whether its values can have heavy tails.
  bool may_be_singular =
      false;  ///< Whether a run can diverge through an estimate of P that cannot be inverted.
  /// How many checkpoints come before the first whose mean rests on runs too rare to draw.
  u64 supported = ~u64(0);
  double safe_step = 0;  ///< The largest step at which all of them would be supported.
};

/// A whole point, or the metrics of its base, or those of its twins.
struct PointPart : StoppingRule, TrustLimits {
  std::string key;
  std::vector<u64> checkpoints;
  std::vector<Metric> metrics;
};

}  // namespace twinsgd
