// The CPU back end: one device for each thread.
#pragma once

#include "kernels/device.hpp"

namespace twinsgd {

/// The instruction sets that this processor can run, best first.
std::vector<std::string> simd_targets();

/// `target` is one of simd_targets(), or empty for the best.
Devices open_cpu_devices(int threads, const std::string& target = {});

}  // namespace twinsgd
