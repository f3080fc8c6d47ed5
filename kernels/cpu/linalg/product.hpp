// Large products in double precision, for setting a problem up.
#pragma once

#include "kernels/cpu/cpu_device.hpp"
#include "kernels/cpu/interruption.hpp"
#include "kernels/cpu/linalg/packed_matrix.hpp"
#include "kernels/cpu/parallel.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

/// A product is summed in blocks of this depth, so that a panel of the right factor stays in the nearest
/// cache.
inline constexpr size_t kDepthBlock = 256;
/// Rows a power of two apart would compete for the same few places in the cache.
inline constexpr size_t kLeftPitch = kDepthBlock + 8;

/// Copies a block of `count` rows of the left factor, weighted. False if it is all zeros.
inline bool gather_rows(const Product& p, size_t first, size_t count, size_t block, double* out) {
  const size_t depth = std::min(kDepthBlock, p.depth - block);
  const double* from = p.left.at + first * p.left.row_step + block * p.left.column_step;
  if (p.left.column_step == 1 && p.weights == nullptr) {
    for (size_t i = 0; i < count; ++i) std::copy_n(from + i * p.left.row_step, depth, out + i * kLeftPitch);
  } else {
    for (size_t k = 0; k < depth; ++k) {
      const double weight = p.weights == nullptr ? 1 : p.weights[block + k];
      for (size_t i = 0; i < count; ++i)
        out[i * kLeftPitch + k] = from[i * p.left.row_step + k * p.left.column_step] * weight;
    }
  }
  for (size_t i = 0; i < count; ++i) {
    if (std::any_of(out + i * kLeftPitch, out + i * kLeftPitch + depth, [](double x) { return x != 0; }))
      return true;
  }
  return false;
}

using TakeTile = std::function<void(size_t first_row, size_t count, const double* values, size_t pitch)>;

/// Calls `take` for each tile of the product's rows, from any thread.
inline void for_product_tiles(const Product& p, const TakeTile& take) {
  constexpr size_t kTile = 96;
  std::vector<PackedMatrix<double>> right(ceil_div(p.depth, kDepthBlock));
  const double operations = double(p.rows) * double(p.depth) * double(p.columns);
  in_parallel(right.size(), operations, [&](size_t i) {
    right[i] = PackedMatrix<double>(p.right.at + i * kDepthBlock * p.right.row_step,
                                    std::min(kDepthBlock, p.depth - i * kDepthBlock), p.columns,
                                    p.right.row_step, p.right.column_step);
  });
  const size_t pitch = round_up<size_t>(p.columns, 16) + 8;
  // A part of a few tiles keeps its buffers.
  const size_t part = kTile * std::clamp<size_t>(p.rows / (32 * kTile), 1, 8);
  const size_t parts = ceil_div(p.rows, part);
  in_parallel(parts, operations, [&](size_t number) {
    Buffer<double> left(std::min(kTile, p.rows) * kLeftPitch);
    Buffer<double> tile;
    // Of a symmetric product the last rows take longest, so they go first.
    const size_t start = (parts - 1 - number) * part;
    for (size_t first = start; first < std::min(start + part, p.rows); first += kTile) {
      const size_t count = std::min(kTile, p.rows - first);
      tile.assign(count * pitch, 0);
      for (size_t i = 0; i < right.size(); ++i) {
        stop_if_asked();
        if (!gather_rows(p, first, count, i * kDepthBlock, left.data())) continue;
        right[i].multiply<true>(left.data(), kLeftPitch, count, tile.data(), pitch,
                                p.symmetric ? first + count : p.columns);
      }
      take(first, count, tile.data(), pitch);
    }
  });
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
