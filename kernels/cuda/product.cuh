// Matrix products for a small d, at which one launch serves a whole wave. Each entry is summed in index
// order, so its bits do not depend on what shares its launch. blas.cuh has those for a large d.
#pragma once

#include "kernels/cuda/runtime.cuh"

namespace twinsgd::gpu {

/// One thread's part of a product: 8 rows of 4 columns. Its neighbours read the same rows of `a`, so the
/// first-level cache does what staging in shared memory would.
template <class Real>
struct Tile {
  static constexpr u32 kRows = 8;

  Quad<Real> rows[kRows];

  /// The others move up, since a loop that is not unrolled cannot index registers.
  __device__ __forceinline__ Quad<Real> take_first_row() {
    const Quad<Real> first = rows[0];
    TWINSGD_UNROLL
    for (u32 i = 1; i < kRows; ++i) rows[i - 1] = rows[i];
    return first;
  }

  /// `a` and `b` point at the tile's first row and first column. Rows from `row_count` on repeat the last.
  static __device__ __forceinline__ Tile product(const Real* __restrict__ a, size_t a_stride, u32 row_count,
                                                 const Real* __restrict__ b, size_t b_stride,
                                                 u32 depth_quads) {
    Tile tile{};
    const Real* starts[kRows];
    TWINSGD_UNROLL
    for (u32 i = 0; i < kRows; ++i) starts[i] = a + min_of(i, row_count - 1) * a_stride;
    for (u32 k = 0; k < 4 * depth_quads; k += 4) {
      Quad<Real> right[4];
      TWINSGD_UNROLL
      for (u32 l = 0; l < 4; ++l) right[l] = Quad<Real>::load(b + (k + l) * b_stride);
      TWINSGD_UNROLL
      for (u32 i = 0; i < kRows; ++i) {
        const auto left = Quad<Real>::load(starts[i] + k);
        TWINSGD_UNROLL
        for (u32 l = 0; l < 16; ++l)
          tile.rows[i].at[l % 4] = mul_add(left.at[l / 4], right[l / 4].at[l % 4], tile.rows[i].at[l % 4]);
      }
    }
    return tile;
  }
};

/// out = in times a square matrix. All three have rows of `stride` numbers, of which 4 `quads` are used.
template <class Real, class Out = Real>
struct RowProduct {
  const Real *in, *matrix;
  Out* out;
  size_t rows;
  u32 stride, quads;

  TWINSGD_HD size_t threads() const { return ceil_div<size_t>(rows, Tile<Real>::kRows) * quads; }
  TWINSGD_HD double cost() const { return 160.0 * quads; }

  __device__ __forceinline__ void operator()(size_t thread) const {
    const size_t first = thread / quads * Tile<Real>::kRows;
    const u32 column = 4 * u32(thread % quads);
    const u32 count = u32(min_of<size_t>(Tile<Real>::kRows, rows - first));
    const auto tile = Tile<Real>::product(in + first * stride, stride, count, matrix + column, stride, quads);
    TWINSGD_UNROLL
    for (u32 i = 0; i < Tile<Real>::kRows; ++i) {
      const Real* sums = tile.rows[i].at;
      if (i < count)
        Quad<Out>{{Out(sums[0]), Out(sums[1]), Out(sums[2]), Out(sums[3])}}.store(out + (first + i) * stride +
                                                                                  column);
    }
  }
};

}  // namespace twinsgd::gpu
