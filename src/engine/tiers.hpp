// Runs a problem together with its tiers, and puts their values in its cells.
#pragma once

#include "kernels/core/device.hpp"

namespace twinsgd {

/// As Device::run, but with each job's tiers.
bool run_with_tiers(Device& device, std::span<Job> jobs, JobSignals& signals);

/// What that executes for one replicate.
u64 pair_steps_with_tiers(const std::shared_ptr<const Problem>& problem);

}  // namespace twinsgd
