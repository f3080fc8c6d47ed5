// A Space's arrays in the working precision, laid out for SIMD.
#pragma once

#include <algorithm>

#include "kernels/core/problem.hpp"
#include "kernels/cpu/blas.hpp"
#include "kernels/cpu/parallel.hpp"
#include "kernels/cpu/sparse_rows.hpp"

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
  /// Whether this copy of the pool holds each row times its class, with a target of 1. That is the same loss,
  /// and fetching a target for every draw would cost short rows a tenth of their time.
  bool unit_targets;
  Buffer<Real> curvature, noise_stddev, pool, targets;
  std::vector<Real> anchors, row_lengths;
  PackedMatrix<Real> noise_cholesky, pool_columns, factor[kNorms];
  SparseRows<Real> sparse_rows;  ///< Empty unless the space is sparse.

  explicit Tables(const Space& space)
      : stride(stride_of<Real>(space.d)),
        pool_stride(round_up<size_t>(space.margins.size(), 2 * Pack<Real>::kLanes)),
        unit_targets(has_classes(space.model)),
        curvature(stride),
        noise_stddev(stride),
        noise_cholesky(PackedMatrix<Real>::square(space.noise_cholesky, space.d)) {
    std::copy(space.curvature.begin(), space.curvature.end(), curvature.begin());
    std::copy(space.noise_stddev.begin(), space.noise_stddev.end(), noise_stddev.begin());
    for (int i = 0; i < kNorms; ++i) factor[i] = PackedMatrix<Real>::square(space.norms[i].factor, space.d);
    if (space.rows) lay_out_pool(space);
  }

 private:
  void transform_rows(const Space& space) {
    const size_t d = space.d;
    const size_t rows = space.rows->rows;
    const double* values = space.rows->values.data();
    if (space.transform.dense.empty()) {
      std::vector<double> scales = space.transform.diagonal;
      scales.resize(d, 1);
      for (size_t i = 0; i < rows; ++i) {
        for (size_t j = 0; j < d; ++j) pool[i * stride + j] = Real(values[i * d + j] * scales[j]);
      }
      return;
    }
    constexpr size_t kTile = 384;
    in_parallel(ceil_div(rows, kTile), double(rows * d * d), [&](size_t number) {
      const size_t count = std::min(kTile, rows - number * kTile);
      std::vector<double> tile(count * d);
      multiply({values + number * kTile * d, space.transform.dense.data(), tile.data(), u32(count), u32(d),
                u32(d), u32(d), u32(d), u32(d)});
      for (size_t i = 0; i < count; ++i) std::copy_n(&tile[i * d], d, &pool[(number * kTile + i) * stride]);
    });
  }

  void lay_out_pool(const Space& space) {
    const size_t d = space.d;
    const size_t rows = space.rows->rows;
    pool.resize(rows * stride);
    transform_rows(space);
    std::vector<double> margins = space.margins;
    std::vector<double> held_targets = space.targets;
    for (size_t i = 0; unit_targets && i < rows; ++i) {
      Real* row = &pool[i * stride];
      for (size_t j = 0; j < d; ++j) row[j] *= Real(held_targets[i]);
      row_lengths.push_back(std::sqrt(dot(row, row, stride)));
      margins[i] *= std::exchange(held_targets[i], 1);
    }
    targets.assign(held_targets.begin(), held_targets.end());
    anchors = anchor_table<Real>(space.model, margins, held_targets, 1, pool_stride);
    if (space.sparse)
      sparse_rows = SparseRows<Real>(space, unit_targets ? space.targets : std::vector<double>());
    pool_columns = PackedMatrix<Real>(pool.data(), d, rows, 1, stride);
  }
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
