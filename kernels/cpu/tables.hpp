// A Space's arrays in the working precision, laid out for SIMD.
#pragma once

#include <algorithm>

#include "kernels/core/problem.hpp"
#include "kernels/cpu/matrix.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

template <class Real>
struct Tables {
  size_t stride;       ///< d in whole vectors.
  size_t pool_stride;  ///< The pool's rows in whole pairs of vectors.
  Buffer<Real> curvature, spread, pool;
  std::vector<Real> anchors;
  PackedMatrix<Real> colour, pool_columns, factor[kNorms];

  explicit Tables(const Space& space)
      : stride(round_up<size_t>(space.d, Pack<Real>::kLanes)),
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
    constexpr size_t kTile = 96;
    const size_t d = space.d;
    const size_t rows = space.rows->rows;
    const auto transform = PackedMatrix<double>::square(space.transform, d);
    Buffer<double> tile(kTile * stride);
    pool.resize(rows * stride);
    for (size_t first = 0; first < rows; first += kTile) {
      const size_t count = std::min(kTile, rows - first);
      transform.multiply(&space.rows->values[first * d], d, count, tile.data(), stride, d);
      std::copy_n(tile.begin(), count * stride, pool.begin() + first * stride);
    }
    pool_columns = PackedMatrix<Real>(pool.data(), d, rows, 1, stride);
  }
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
