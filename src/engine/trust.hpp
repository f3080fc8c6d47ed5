// Whether a point's replicates can support its means and its intervals, and whether more of them would help.
#pragma once

#include "engine/part.hpp"
#include "twinsgd/results.hpp"

namespace twinsgd {

double fewest_replicates(const std::vector<Moments>& cells);

/// The checkpoints that get results: those before the first that diverged, or whose mean rests on rare runs.
struct SoundCheckpoints {
  std::size_t count = 0;
  Status status = Status::kOk;
  std::string reason = {};  ///< Why there are no more.
};
SoundCheckpoints sound_checkpoints(const PointPart& part, const std::vector<Moments>& cells);

/// Why none of the intervals at the first `sound` checkpoints can be trusted; or empty.
std::string doubt_about(const PointPart& part, const std::vector<Moments>& cells, std::size_t sound);

/// The largest relative error over the cells; NaN if the point has diverged, and infinite while it is too
/// early to tell.
double worst_error(const PointPart& part, const std::vector<Moments>& cells);

/// Whether some interval cannot be trusted yet, and could be within the point's ceiling.
bool more_would_be_trusted(const PointPart& part, const std::vector<Moments>& cells);

}  // namespace twinsgd
