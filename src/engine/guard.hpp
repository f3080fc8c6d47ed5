// Checks a GPU's kernels against the CPU before their results are used. A driver compiles them for each card,
// so no test elsewhere can vouch for them.
#pragma once

#include "kernels/core/device.hpp"

namespace twinsgd {

/// A short, well-conditioned problem on made-up numbers, for which `gpu` would run the same kernels.
/// On the user's own numbers, rounding could grow into a false alarm, or a tiny step hide a fault.
std::shared_ptr<const Problem> trial_for(const Problem& problem, const Device& gpu);

/// A device that is `gpu`, but first runs a trial of any kernels that it has not used yet. It throws a
/// RuntimeError if the CPU's values differ.
std::unique_ptr<Device> guarded(std::unique_ptr<Device> gpu);

}  // namespace twinsgd
