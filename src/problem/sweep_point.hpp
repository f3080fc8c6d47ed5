// Turns one point's settings into the problem that a back end simulates.
#pragma once

#include "experiment/settings.hpp"
#include "models/inputs.hpp"
#include "problem/precision.hpp"

namespace twinsgd {

/// What names a point's results and sizes its work. Found without decomposing anything.
struct PointKey {
  /// All that determines a replicate's values and their grouping into chunks, the back end aside.
  std::string text;
  int chunk = 1;
  double cost_each = 1;  ///< Of a replicate, in units of one coordinate's update.
};

/// About ten milliseconds of one core: small enough to share out, large enough to keep stores small.
int chunk_for(double cost_each);

PointKey key_of(const Settings& settings, Inputs& inputs);

struct SweepPoint {
  Settings settings;
  std::shared_ptr<const Geometry> geometry;
  std::shared_ptr<const Problem> problem;
  double start_excess_risk = 0;
  Arithmetic arithmetic;
  std::shared_ptr<const Path> path;
  double work_of_update = 0;  ///< See StageCost.
};

/// Whether estimator = "auto" tries a control variate, for a model of d parameters. The pilot drops it if the
/// pool has long rows, or if it gains too little: see engine/pilot.hpp.
bool may_take_control(const Settings& settings, std::size_t d, std::size_t pool_rows);

inline bool may_take_control(const SweepPoint& point) {
  return may_take_control(point.settings, point.problem->space->d, point.problem->pool_rows());
}

/// Whether a pilot picks the number of twins.
bool tries_twins(const Settings& settings);

/// Whether estimator = "auto" tries to sample the pool's rows at checkpoints: see engine/pilot.hpp.
bool may_sample_pool(const Settings& settings, std::size_t d, std::size_t pool_rows);

/// As it is before any pilot.
SweepPoint make_point(Settings settings, Inputs& inputs);

/// The base alone, with its own metrics.
Problem without_twins(Problem problem);

/// The point's problem as two: one with the metrics of the base, and one with those of the twins.
std::vector<std::shared_ptr<const Problem>> base_and_twins_apart(const SweepPoint& point);

/// Aims its twins at these of its checkpoints.
void aim_at(Problem& problem, const std::vector<u64>& checkpoints, const Geometry& geometry,
            const Path& path);

}  // namespace twinsgd
