// A Space's arrays in the working precision, laid out for SIMD.
#pragma once

#include <algorithm>

#include "kernels/core/problem.hpp"
#include "kernels/cpu/product.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

/// d in whole vectors. Short f32 rows have loops of their own; the rest are moved by the widest vector.
template <class Real>
size_t stride_of(size_t d) {
  return round_up<size_t>(d, d <= 2 * Pack<Real>::kLanes && sizeof(Real) == 4
                                 ? Pack<Real>::kLanes
                                 : Pack<Real, kCacheLine>::kLanes);
}

template <class Real>
struct Tables {
  size_t stride;       ///< d in whole vectors.
  size_t pool_stride;  ///< The pool's rows in whole pairs of vectors.
  Buffer<Real> curvature, spread, pool;
  std::vector<Real> anchors;
  PackedMatrix<Real> colour, pool_columns, factor[kNorms];

  explicit Tables(const Space& space)
      : stride(stride_of<Real>(space.d)),
        pool_stride(round_up<size_t>(space.margins.size(), 2 * Pack<Real>::kLanes)),
        curvature(stride),
        spread(stride),
        anchors(anchor_table<Real>(space, pool_stride)),
        colour(PackedMatrix<Real>::square(space.colour, space.d)) {
    std::copy(space.curvature.begin(), space.curvature.end(), curvature.begin());
    std::copy(space.spread.begin(), space.spread.end(), spread.begin());
    for (int i = 0; i < kNorms; ++i) factor[i] = PackedMatrix<Real>::square(space.norms[i].factor, space.d);
    if (space.rows) transform_pool(space);
  }

 private:
  void transform_pool(const Space& space) {
    const size_t d = space.d;
    const size_t rows = space.rows->rows;
    pool.resize(rows * stride);
    const Product product{{space.rows->values.data(), d, 1},
                          {space.transform.data(), d, 1},
                          nullptr,
                          nullptr,
                          rows,
                          d,
                          d,
                          false};
    for_product_tiles(product, [&](size_t first, size_t count, const double* tile, size_t pitch) {
      for (size_t i = 0; i < count; ++i) std::copy_n(tile + i * pitch, d, &pool[(first + i) * stride]);
    });
    pool_columns = PackedMatrix<Real>(pool.data(), d, rows, 1, stride);
  }
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
