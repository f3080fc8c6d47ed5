// The task that follows each replicate's draws in the model of kernels/core/linear_control.hpp. It makes the
// draws again, so that no stepper has to know of it. Each thread of a team makes four draws at a time, and
// updates sixteen modes.
#pragma once

#include "kernels/cuda/steppers/draws.cuh"
#include "kernels/cuda/tasks/measure.cuh"

namespace twinsgd::gpu {

struct FollowControl : Task {
  TWINSGD_HD size_t threads(const auto& job, const Segment& segment) const {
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

  __device__ void operator()(const auto& job, const Segment& segment, size_t thread) const {
    const WarpTeam team = team_of(job);
    const size_t r = thread / team.width;
    const Sampler& sampler = job.view.sampler;
    const ControlView& control = job.view.linear;
    const int width = control_width(job.view.d);
    const int pitch = control.parts * width;
    float* state = job.control_state + r * (kControlTwins + sampler.twins) * pitch;
    const Twin* twins = job.twins + job.twin_at(r);
    // The piece of the draw before this segment.
    u32 piece = last_at_most(control.pieces, segment.begin,
                             [&](u32 i) { return i == 0 ? 0 : control.ends[i - 1] + 1; });
    for (u64 from = segment.begin, to = 0; from < segment.end; from = to) {
      if (from == control.ends[piece]) {
        // The decay shares the modes out in another way.
        team.sync();
        decay_control(team, control, ++piece, width, sampler.twins, state);
        team.sync();
      }
      to = min_of(segment.end, control.ends[piece]);
      const Modes modes{team, width, pitch, control.gains + piece * pitch};
      modes.follow(job.view, job.first + r, twins, from, u32(to - from), state);
    }
    if (segment.checkpoint >= 0)
      measure_control(team, job.view, twins, state, segment.checkpoint, job.corrections + r * job.cells);
  }

 private:
  /// One thread's modes, within one piece.
  struct Modes {
    static constexpr int kCount = 16;

    WarpTeam team;
    int width, pitch;
    const float* gains;

    /// A spare thread repeats the last one's reads, and writes nothing.
    __device__ bool is_spare() const { return kCount * int(team.rank()) >= width; }
    __device__ int first() const { return min_of(kCount * int(team.rank()), width - kCount); }

    __device__ void follow(const ProblemView& view, u64 replicate, const Twin* twins, u64 from, u32 length,
                           float* state) const {
      const Sampler& sampler = view.sampler;
      const bool of_base = view.column[kExcessRisk] >= 0;
      float sums[kCount] = {};
      // Draws count from `from`. Those outside the piece get no slot.
      for (int start = -int(from % 4); start < int(length); start += 4 * int(team.width)) {
        const int own = start + 4 * int(team.rank());
        Quad<u32> slots = four_slots(sampler, replicate, from + own);
        if (own < 0 || own + 4 > int(length)) {
          TWINSGD_UNROLL
          for (int i = 0; i < 4; ++i) slots.at[i] = u32(own + i) < length ? slots.at[i] : kNoSlot;
        }
        TWINSGD_NO_UNROLL
        for (int t = 0; t < sampler.twins; ++t)
          add_hits(slots, twins[t].slot, state + (kControlTwins + t) * pitch);
        if (of_base) add_noise(rows_in(slots, sampler, replicate), view.linear.noise, sums);
      }
      if (!of_base || is_spare()) return;
      float* base = state + kControlBase * pitch;
      TWINSGD_NO_UNROLL
      for (int at = first(); at < pitch; at += width) {
        TWINSGD_UNROLL
        for (int j = 0; j < kCount; ++j) base[at + j] += gains[at + j] * sums[j];
      }
    }

    __device__ void add_hits(const Quad<u32>& slots, u32 slot, float* row) const {
      if (!team.any(includes_slot(slots, slot))) return;
      int hits = 0;
      TWINSGD_UNROLL
      for (const u32 drawn : slots.at) hits += drawn == slot ? 1 : 0;
      const auto total = float(team.total(hits));
      TWINSGD_NO_UNROLL
      for (int at = first(); !is_spare() && at < pitch; at += width) {
        TWINSGD_NO_UNROLL
        for (int j = at; j < at + kCount; ++j) row[j] += total * gains[j];
      }
    }

    static __device__ Quad<u32> rows_in(Quad<u32> slots, const Sampler& sampler, u64 replicate) {
      if (!sampler.split) {
        const Stream sample = sampler.sample_stream(replicate);
        TWINSGD_UNROLL
        for (u32& slot : slots.at) slot = slot == kNoSlot ? kNoSlot : draw(sample, slot, sampler.rows);
        return slots;
      }
      // Each is shifted in, since a GPU cannot index its registers.
      TWINSGD_NO_UNROLL
      for (int i = 0; i < 4; ++i) {
        const u32 slot = slots.at[0];
        slots = {{slots.at[1], slots.at[2], slots.at[3],
                  slot == kNoSlot ? kNoSlot : sampler.row_at(replicate, slot)}};
      }
      return slots;
    }

    __device__ void add_noise(const Quad<u32>& rows, const float* noise, float (&sums)[kCount]) const {
      TWINSGD_UNROLL
      for (const u32 own : rows.at) {
        add_row(own, noise, sums);
        TWINSGD_NO_UNROLL
        for (u32 distance = 1; distance < team.width; ++distance)
          add_row(__shfl_xor_sync(team.mask(), own, int(distance)), noise, sums);
      }
    }

    __device__ void add_row(u32 row, const float* noise, float (&sums)[kCount]) const {
      if (row == kNoSlot) return;
      TWINSGD_UNROLL
      for (int j = 0; j < kCount; j += 4) {
        const auto quad = Quad<float>::load(noise + size_t(row) * width + first() + j);
        TWINSGD_UNROLL
        for (int i = 0; i < 4; ++i) sums[j + i] += quad.at[i];
      }
    }
  };

  static TWINSGD_HD WarpTeam team_of(const auto& job) {
    return WarpTeam::for_items(control_width(job.view.d), Modes::kCount);
  }
};

}  // namespace twinsgd::gpu
