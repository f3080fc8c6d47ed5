// The task that follows each replicate's draws in the model of kernels/core/linear_control.hpp. It makes the
// draws again, so that no stepper has to know of it. Each thread of a team makes four draws at a time, and
// updates eight modes.
#pragma once

#include "kernels/cuda/steppers/draws.cuh"
#include "kernels/cuda/tasks/measure.cuh"

namespace twinsgd::gpu {

struct FollowControl : Task {
  template <class Real>
  TWINSGD_HD size_t threads(const DeviceJob<Real>& job, const Segment& segment) const {
    return job.control_state == nullptr || segment.length() == 0
               ? 0
               : size_t(job.replicates) * team_of(job).width;
  }
  double cost(const auto& job, const Segment& segment) const {
    const int twins = job.view.sampler.twins;
    const bool risk = job.view.column[kExcessRisk] >= 0;
    return segment.length() * ((50.0 + 4 * twins + (risk ? 150 : 0)) / team_of(job).width + (risk ? 20 : 0)) +
           100.0 * twins * job.view.d;
  }

  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Segment& segment, size_t thread) const {
    const WarpTeam team = team_of(job);
    const size_t r = thread / team.width;
    const Sampler& sampler = job.view.sampler;
    const ControlView& control = job.view.linear;
    const int width = control_width(job.view.d);
    float* state = job.control_state + r * (kControlTwins + sampler.twins) * width;
    const Twin* twins = job.twins + job.twin_at(r);
    // The piece of the draw before this segment.
    u32 piece = last_at_most(control.pieces, segment.begin,
                             [&](u32 i) { return i == 0 ? 0 : control.ends[i - 1] + 1; });
    for (u64 first = segment.begin - segment.begin % 4; first < segment.end; first += 4 * team.width) {
      const u64 own = first + 4 * team.rank();
      const Quad<u32> drawn = four_slots(sampler, job.first + r, own);
      const u64 stop = min_of<u64>(first + 4 * team.width, segment.end);
      for (u64 from = max_of(first, segment.begin), to = 0; from < stop; from = to) {
        if (from == control.ends[piece]) {
          // The decay shares the modes out in another way.
          team.sync();
          decay_control(team, width, sampler.twins, control.decays + ++piece * width, state);
          team.sync();
        }
        to = min_of(stop, control.ends[piece]);
        Quad<u32> slots;
        TWINSGD_UNROLL
        for (int i = 0; i < 4; ++i) slots.at[i] = from <= own + i && own + i < to ? drawn.at[i] : kNoSlot;
        const Modes modes{team, width, control.gains + piece * width};
        TWINSGD_NO_UNROLL
        for (int t = 0; t < sampler.twins; ++t)
          modes.add_hits(slots, twins[t].slot, state + (kControlTwins + t) * width);
        if (job.view.column[kExcessRisk] >= 0)
          modes.add_noise(slots, sampler, job.first + r, control.noise, state + kControlBase * width);
      }
    }
    if (segment.checkpoint >= 0)
      measure_control(team, job.view, twins, state, segment.checkpoint, job.corrections + r * job.cells);
  }

 private:
  /// One thread's modes, within one piece. `slots` are its own draws, and kNoSlot outside the piece.
  struct Modes {
    static constexpr int kCount = 8;

    WarpTeam team;
    int width;
    const float* gains;

    __device__ int first() const { return kCount * int(team.rank()); }

    __device__ void add_hits(const Quad<u32>& slots, u32 slot, float* row) const {
      int hits = 0;
      TWINSGD_UNROLL
      for (const u32 drawn : slots.at) hits += drawn == slot ? 1 : 0;
      if (__any_sync(team.mask(), hits) == 0) return;
      const auto total = float(team.total(hits));
      TWINSGD_NO_UNROLL
      for (int j = first(); j < min_of(first() + kCount, width); ++j) row[j] += total * gains[j];
    }

    __device__ void add_noise(Quad<u32> slots, const Sampler& sampler, u64 replicate, const float* noise,
                              float* row) const {
      float sums[kCount] = {};
      TWINSGD_NO_UNROLL
      for (int i = 0; i < 4; ++i) {
        const u32 own = slots.at[0] == kNoSlot ? kNoSlot : sampler.row_at(replicate, slots.at[0]);
        slots = {{slots.at[1], slots.at[2], slots.at[3], 0}};
        TWINSGD_NO_UNROLL
        for (u32 distance = 0; distance < team.width; ++distance) {
          const u32 point = __shfl_xor_sync(team.mask(), own, int(distance));
          if (point == kNoSlot || first() >= width) continue;
          const float* from = noise + size_t(point) * width + first();
          const Quad<float> quads[] = {Quad<float>::load(from), Quad<float>::load(from + 4)};
          TWINSGD_UNROLL
          for (int j = 0; j < kCount; ++j) sums[j] += quads[j / 4].at[j % 4];
        }
      }
      if (first() >= width) return;
      TWINSGD_UNROLL
      for (int j = 0; j < kCount; ++j) row[first() + j] += gains[first() + j] * sums[j];
    }
  };

  template <class Real>
  static TWINSGD_HD WarpTeam team_of(const DeviceJob<Real>& job) {
    return WarpTeam::for_items(control_width(job.view.d));
  }
};

}  // namespace twinsgd::gpu
