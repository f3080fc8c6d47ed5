// One call of BLAS or cuBLAS.
#pragma once

#include "kernels/core/lane.hpp"

namespace twinsgd {

/// out = left times right. Each is row-major, with its rows `stride` numbers apart.
template <class Real>
struct MatrixProduct {
  const Real *left, *right;
  Real* out;
  u32 rows, depth, columns;
  u32 left_stride, right_stride, out_stride;
  bool right_transposed = false;  ///< Whether `right` holds the transpose of that factor.
  bool left_transposed = false;   ///< The same. A single product on a GPU is not given this.

  double multiply_adds() const { return double(rows) * depth * columns; }
};

}  // namespace twinsgd
