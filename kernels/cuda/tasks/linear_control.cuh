// The task that follows each replicate's draws in the model of kernels/core/linear_control.hpp. It makes the
// draws again, so that no stepper has to know of it.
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
    return segment.length() * (30.0 + 4 * twins + (job.view.column[kExcessRisk] >= 0 ? 250 : 0)) +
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
    Quad<u32> slots{};
    TWINSGD_NO_UNROLL
    for (u64 draw = segment.begin - segment.begin % 4; draw < segment.end; ++draw) {
      if (draw % 4 == 0) slots = four_slots(sampler, job.first + r, draw);
      const u32 slot = slots.at[0];
      slots = {{slots.at[1], slots.at[2], slots.at[3], 0}};
      if (draw < segment.begin) continue;
      if (draw == control.ends[piece])
        decay_control(team, width, sampler.twins, control.decays + ++piece * width, state);
      const float* gain = control.gains + piece * width;
      for (int t = 0; t < sampler.twins; ++t) {
        if (twins[t].slot == slot)
          team.each(width, [=](int j) { state[(kControlTwins + t) * width + j] += gain[j]; });
      }
      if (job.view.column[kExcessRisk] < 0) continue;
      const float* noise = control.noise + size_t(sampler.row_at(job.first + r, slot)) * width;
      team.each(width, [=](int j) { state[kControlBase * width + j] += gain[j] * noise[j]; });
    }
    if (segment.checkpoint >= 0)
      measure_control(team, job.view, twins, state, segment.checkpoint, job.corrections + r * job.cells);
  }

 private:
  template <class Real>
  static TWINSGD_HD WarpTeam team_of(const DeviceJob<Real>& job) {
    return WarpTeam::for_items(control_width(job.view.d));
  }
};

}  // namespace twinsgd::gpu
