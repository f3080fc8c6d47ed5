// The CPU back end: one device for each thread.
#pragma once

#include "kernels/core/device.hpp"

namespace twinsgd {

/// The instruction sets that this processor can run, best first.
std::vector<std::string> simd_targets();

/// What TWINSGD_SIMD names, or empty.
std::string chosen_simd_target();

/// `target` is one of simd_targets(), or empty for the best. Many threads may use one device at once.
Devices open_cpu_devices(int threads, const std::string& target = {});

/// The machine's physical memory.
std::size_t machine_bytes();

/// OpenBLAS's name for the kernels of the chosen instruction set; null to leave it the choice.
const char* blas_kernel_for_simd_target();

}  // namespace twinsgd
