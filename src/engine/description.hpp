// All that is needed to turn a point's moments into its results, with no input file at hand.
#pragma once

#include "kernels/core/moments.hpp"
#include "problem/sweep_point.hpp"
#include "theory/bound.hpp"

namespace twinsgd {

struct Description {
  std::size_t point = 0;
  std::vector<std::string> swept;
  std::string fault;  ///< Why the point is invalid. If set, nothing below is.
  std::string key;
  Facts facts;
  u64 chunk = 1;
  u64 replicates = 0;
  /// If not 0, this many run first and are doubled until they can be trusted, up to `replicates`.
  u64 first_look = 0;
  double target_error = 0;
  bool weighted = true;
  std::vector<u64> checkpoints;
  std::vector<Metric> metrics;
  std::vector<double> exact;
  std::vector<double> rounding;  ///< See Arithmetic. It is empty in a shard of release 0.1.0.
  std::string doubt;             ///< Why no number of replicates gives intervals that can be trusted.
  double least_replicates = 0;   ///< To draw a pool's rare rows often enough,
  std::size_t rarest_row = 0;    ///< of which this is the largest.
  bool may_be_chaotic = false;   ///< Whether its values can have heavy tails.
  bool sums_squares = false;     ///< See Problem.
  bool stops_apart = false;      ///< Whether the base's metrics and the twins' each stop alone.
  /// How many checkpoints come before the first whose mean rests on runs too rare to draw.
  u64 supported = ~u64(0);
  double safe_step = 0;  ///< The largest step at which all of them would be supported.
  std::vector<ClaimRow> claims;
  std::vector<std::string> warnings;

  u64 planned_replicates() const { return first_look > 0 ? first_look : replicates; }
};

/// Leaves `point` and `swept` to the caller.
Description describe(const SweepPoint& point, Inputs& inputs);

/// What is simulated and stored: the point itself, or its base's part and its twins'.
std::vector<Description> parts_of(const Description& description);
/// The point's cells, from those of its parts. Empty if any part's are.
std::vector<Moments> joined_cells(const Description& description,
                                  const std::vector<std::vector<Moments>>& parts);

/// A warning about one point. A run reports the first of each topic, with a count.
struct Warning {
  std::string topic, text;
};

struct Conclusion {
  PointResult result;
  std::vector<Warning> warnings;
};

/// `stored` may be empty. `unfinished` says why the point is partial, or is empty.
Conclusion conclude(const Description& description, const std::vector<Moments>& stored,
                    const std::string& unfinished);

}  // namespace twinsgd
