// All that is needed to turn a point's moments into its results, with no input file at hand.
#pragma once

#include "engine/part.hpp"
#include "problem/sweep_point.hpp"
#include "theory/bound.hpp"

namespace twinsgd {

struct Description : PointPart {
  std::size_t point = 0;
  std::vector<std::string> swept;
  std::string fault;  ///< Why the point is invalid. If set, only the two above are too.
  Facts facts;
  bool in_f32 = false;
  /// Only in a shard of store format 1: whether the cells that can have a control variate hold a sum of
  /// squares.
  bool sums_squares = false;
  bool stops_apart = false;  ///< Whether the base's metrics and the twins' each stop alone.
  std::vector<double> exact;
  std::vector<double> rounding;  ///< See Arithmetic. It is empty in a shard of release 0.1.0.
  std::vector<ClaimRow> claims;
  std::vector<std::string> warnings;

  u64 planned_replicates() const {
    return first_look > 0 ? first_look : likely_replicates(replicates, target_error);
  }
};

/// Leaves `point` and `swept` to the caller.
Description describe(const SweepPoint& point, Inputs& inputs);

/// What is simulated and stored: the point itself, or its base's part and its twins'.
std::vector<PointPart> parts_of(const Description& description);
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

/// `cells` may be empty. `unfinished` says why the point is partial, or is empty.
Conclusion conclude(const Description& description, const std::vector<Moments>& cells,
                    const std::string& unfinished);

}  // namespace twinsgd
