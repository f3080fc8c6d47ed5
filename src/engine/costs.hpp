// Rough times for an experiment on each back end, from which `--backend auto` chooses. They come from the
// experiment and the machine's size, never from a clock, so every shard and every repeat chooses alike.
#pragma once

#include "experiment/sweep.hpp"
#include "kernels/core/device.hpp"
#include "models/inputs.hpp"

namespace twinsgd {

struct Workload {
  double core_seconds = 0;   ///< On one CPU core.
  double pilot_seconds = 0;  ///< On one CPU core, whichever back end simulates.
  double pilots = 0;         ///< The most cores that can share that.
  double chunks = 0;         ///< The most cores that can share the simulation.
  double f32_instructions = 0, f64_instructions = 0;
  double launch_seconds = 0;  ///< In which the host drives the definition on a GPU.
  double longest_run = 0;     ///< Updates, which no number of threads can shorten.

  double seconds_on_cpu(int cores) const;
  /// Start-up included. The cores run pilots meanwhile.
  double seconds_on_gpus(const std::vector<GpuSize>& gpus, int cores) const;
};

/// Of the whole sweep, judged from a sample of its points if it has many.
Workload workload_of(const Sweep& sweep, Inputs& inputs);

/// On a CPU's tuned steppers, as a multiple of plain SGD's.
double cost_of_draw(const Method& method);

}  // namespace twinsgd
