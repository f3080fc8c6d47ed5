// The CPU back end: one device for each thread.
#pragma once

#include "kernels/device.hpp"

namespace twinsgd {

/// The instruction sets that this processor can run, best first.
std::vector<std::string> simd_targets();

/// `target` is one of simd_targets(), or empty for the best.
Devices open_cpu_devices(int threads, const std::string& target = {});

/// out = left times right, all row-major. `out` has no gap between its rows.
struct Product {
  const double *left, *right;
  double* out;
  std::size_t rows, depth, columns, left_stride, right_stride;
  bool lower_only;  ///< Entries above the diagonal may be left unwritten.
};

/// With the best instruction set. Those that fuse multiply and add all give the same bits.
void multiply(const Product& product);

}  // namespace twinsgd
