// Large products in double precision, for setting a problem up.
#pragma once

#include "kernels/cpu/cpu_device.hpp"
#include "kernels/cpu/interruption.hpp"
#include "kernels/cpu/linalg/packed_matrix.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

/// Copies `count` rows of the left factor from `first`, weighted, to rows `pitch` apart.
inline void gather_rows(const Product& p, size_t first, size_t count, double* out, size_t pitch) {
  // A few columns at a time, so that a transposed factor is read by whole cache lines too.
  constexpr size_t kColumns = 8;
  for (size_t column = 0; column < p.depth; column += kColumns) {
    const size_t end = std::min(column + kColumns, p.depth);
    for (size_t i = 0; i < count; ++i) {
      const double* row = p.left.at + (first + i) * p.left.row_step;
      for (size_t k = column; k < end; ++k)
        out[i * pitch + k] = row[k * p.left.column_step] * (p.weights == nullptr ? 1 : p.weights[k]);
    }
  }
}

/// Calls take(first row, count, values, pitch) for each tile of the product's rows.
template <class Take>
void for_product_tiles(const Product& p, Take&& take) {
  constexpr size_t kTile = 48;
  const PackedMatrix<double> right(p.right.at, p.depth, p.columns, p.right.row_step, p.right.column_step);
  // Rows a power of two apart would compete for the same few places in the cache.
  const size_t left_pitch = round_up<size_t>(p.depth, 16) + 8;
  const size_t pitch = round_up(p.columns, PackedMatrix<double>::kPanel);
  Buffer<double> left(kTile * left_pitch);
  Buffer<double> tile(kTile * pitch);
  for (size_t first = 0; first < p.rows; first += kTile) {
    stop_if_asked();
    const size_t count = std::min(kTile, p.rows - first);
    gather_rows(p, first, count, left.data(), left_pitch);
    right.multiply(left.data(), left_pitch, count, tile.data(), pitch,
                   p.symmetric ? first + count : p.columns);
    take(first, count, tile.data(), pitch);
  }
}

inline void multiply(const Product& p) {
  for_product_tiles(p, [&](size_t first, size_t count, const double* tile, size_t pitch) {
    for (size_t i = 0; i < count; ++i)
      std::copy_n(tile + i * pitch, p.symmetric ? first + i + 1 : p.columns, p.out + (first + i) * p.columns);
    for (size_t j = 0; p.symmetric && j < first + count; ++j) {
      for (size_t i = std::max(first, j); i < first + count; ++i)
        p.out[j * p.columns + i] = tile[(i - first) * pitch + j];
    }
  });
}

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
