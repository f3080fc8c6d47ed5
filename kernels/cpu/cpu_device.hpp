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

/// Entry (i, j) is at[i * row_step + j * column_step].
struct Factor {
  const double* at;
  std::size_t row_step, column_step;
};

/// out = left diag(weights) right, in rows with no gap between them.
struct Product {
  Factor left, right;
  const double* weights;  ///< Null for none.
  double* out;
  std::size_t rows, depth, columns;
  bool symmetric;  ///< If so, the lower triangle is worked out and mirrored.
};

// These two use the best instruction set. Those that fuse multiply and add all give the same bits.

void multiply(const Product& product);

/// Finds a finite symmetric matrix's eigenvalues, and if asked overwrites it with its eigenvectors, as
/// columns. False if it does not converge.
bool diagonalise(double* matrix, std::size_t size, double* values, bool with_vectors);

}  // namespace twinsgd
