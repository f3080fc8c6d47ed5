// Cuts a job's draws into segments. In each round of launches, every job of a wave takes its next segment.
// The host and the kernels each work the segment out from the round's number, so nothing is copied for it.
#pragma once

#include <vector>

#include "kernels/core/problem.hpp"

namespace twinsgd::gpu {

struct Segment {
  u64 begin = 0, end = 0;  ///< Draws. Empty once the job has finished.
  int checkpoint = -1;     ///< The one reached at `end`, if any.

  TWINSGD_HD u32 length() const { return u32(end - begin); }
};

struct Segments {
  const u64* checkpoints;
  const u64* first_rounds;  ///< Of the way to each checkpoint, and then the number of rounds.
  u32 checkpoint_count, batch;
  u32 length;  ///< A power of two.

  TWINSGD_HD u64 draws() const { return checkpoints[checkpoint_count - 1] * batch; }

  TWINSGD_HD Segment in_round(u64 round) const {
    const u32 next = last_at_most(checkpoint_count + 1, round, [this](u32 i) { return first_rounds[i]; });
    if (next == checkpoint_count) return {};
    const u64 from = next == 0 ? 0 : checkpoints[next - 1] * batch;
    const u64 to = checkpoints[next] * batch;
    const u64 boundary = (from & ~u64(length - 1)) + (round - first_rounds[next]) * length;
    const u64 end = min_of(to, boundary + length);
    return {max_of(from, boundary), end, end == to ? int(next) : -1};
  }
};

inline std::vector<u64> first_rounds_of(const Problem& problem, u64 length) {
  std::vector<u64> rounds = {0};
  u64 from = 0;
  for (const u64 t : problem.checkpoints) {
    const u64 to = t * problem.method.batch;
    rounds.push_back(rounds.back() + ceil_div(to, length) - from / length);
    from = to;
  }
  return rounds;
}

}  // namespace twinsgd::gpu
