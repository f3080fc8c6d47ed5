// The definition's arithmetic in vector registers, once for each instruction set.
#pragma once

#include <atomic>

#include "kernels/core/operations.hpp"

namespace twinsgd {

/// Arrays must have no gaps between the rows of a matrix that is inverted.
struct ArrayLoops {
  void (*map)(const batched::Map&);
  void (*reduce)(const batched::Reduce&);
  void (*multiply)(const batched::Product&);
  void (*gather)(const batched::Gather&);
  /// One matrix. False if a pivot is too small.
  bool (*invert)(double* matrix, const double* least_pivots, u32 size);
  /// False if it is left to the scalar code.
  bool (*draw)(const batched::Draw&);
  void (*pass_through_networks)(const NetworkPass&, const std::atomic<bool>& stop);
};

ArrayLoops baseline_loops();
ArrayLoops avx2_loops();
ArrayLoops avx512_loops();

}  // namespace twinsgd
