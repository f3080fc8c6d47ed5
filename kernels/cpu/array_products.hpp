// Many small matrix products and inverses, in vector registers. A call of BLAS would cost more than one of
// them.
#pragma once

#include <algorithm>
#include <utility>

#include "kernels/core/batched.hpp"
#include "kernels/cpu/simd/pack.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE::arrays {

using batched::Index, batched::kColumns, batched::kReplicates, batched::kRows, batched::kRuns, batched::Shape,
    batched::View;
using V = Pack<double>;

inline constexpr size_t kLanes = V::kLanes;
inline constexpr size_t kTileRows = 4;

/// A right factor with its columns in vectors. The last vector may overlap the one before.
struct RightFactor {
  const double* numbers = nullptr;
  size_t columns = 0, depth = 0, depth_step = 0;
  bool packed = false;

  size_t vectors() const { return ceil_div(columns, kLanes); }
  size_t column_of(size_t vector) const {
    return columns < kLanes ? 0 : std::min(vector * kLanes, columns - kLanes);
  }
  const double* start_of(size_t vector) const {
    return numbers + (packed ? vector * depth * kLanes : column_of(vector));
  }

  /// Copies the matrix to `scratch`, unless its rows are already fit for vectors.
  void take(const double* matrix, const View& view, Buffer<double>& scratch) {
    packed = view.steps[kColumns] != 1 || columns < kLanes;
    depth_step = packed ? kLanes : view.steps[kRows];
    if (packed) scratch.resize(std::max(scratch.size(), vectors() * depth * kLanes));
    numbers = packed ? scratch.data() : matrix;
    for (size_t vector = 0; packed && vector < vectors(); ++vector) {
      const double* from[kLanes];
      for (size_t lane = 0; lane < kLanes; ++lane)
        from[lane] = matrix + std::min(column_of(vector) + lane, columns - 1) * view.steps[kColumns];
      double* to = &scratch[vector * depth * kLanes];
      size_t k = 0;
      for (; view.steps[kRows] == 1 && k + kBlockLanes<double> <= depth; k += kBlockLanes<double>)
        store_columns(from, k, to + k * kLanes);
      for (; k < depth; ++k) {
        for (size_t lane = 0; lane < kLanes; ++lane)
          to[k * kLanes + lane] = from[lane][k * view.steps[kRows]];
      }
    }
  }
};

struct LeftFactor {
  const double* numbers;
  size_t rows, row_step, depth_step;
};

/// Every entry is summed in the order of the depth, so its bits are the same in any tile.
template <size_t Rows, size_t Vectors>
HWY_NOINLINE void multiply_tiles(const LeftFactor& left, const RightFactor& right, size_t first,
                                 double* out) {
  const double* columns[Vectors];
  size_t places[Vectors];
  TWINSGD_UNROLL
  for (size_t v = 0; v < Vectors; ++v) {
    const size_t vector = std::min(first + v, right.vectors() - 1);
    columns[v] = right.start_of(vector);
    places[v] = right.column_of(vector);
  }
  const size_t row_step = left.row_step, left_step = left.depth_step, right_step = right.depth_step;
  for (size_t next = 0; next < left.rows; next += Rows) {
    const size_t row = std::min(next, left.rows - Rows);
    const double* a = left.numbers + row * row_step;
    V sums[Rows * Vectors];
    TWINSGD_UNROLL
    for (V& sum : sums) sum = V(0);
    for (size_t k = right.depth, at = 0; k > 0; --k, at += right_step, a += left_step) {
      V b[Vectors];
      TWINSGD_UNROLL
      for (size_t v = 0; v < Vectors; ++v) b[v] = V::load(columns[v] + at);
      TWINSGD_UNROLL
      for (size_t n = 0; n < Rows * Vectors; ++n)
        sums[n] = mul_add(V(a[n / Vectors * row_step]), b[n % Vectors], sums[n]);
    }
    if (Vectors == 1 && right.columns < kLanes) {
      double lanes[Rows][kLanes];
      TWINSGD_UNROLL
      for (size_t n = 0; n < Rows; ++n) sums[n].store(lanes[n]);
      for (size_t n = 0; n < Rows * right.columns; ++n)
        out[row * right.columns + n] = lanes[n / right.columns][n % right.columns];
      continue;
    }
    TWINSGD_UNROLL
    for (size_t n = 0; n < Rows * Vectors; ++n)
      sums[n].store(out + (row + n / Vectors) * right.columns + places[n % Vectors]);
  }
}

inline void multiply_matrices(LeftFactor left, const RightFactor& right, bool symmetric, double* out) {
  const size_t rows = left.rows;
  for (size_t first = 0, count = 0; first < right.vectors(); first += count) {
    const size_t rest = right.vectors() - first;
    // A lone vector would leave most of the multipliers idle, so four are taken as two and two.
    count = std::min<size_t>(rest, rows >= kTileRows ? (rest == 4 ? 2 : 3) : rows > 1 ? 4 : 8);
    if (symmetric) left.rows = std::min(rows, std::max(kTileRows, (first + count) * kLanes));
    const auto of_tall = count > 2   ? multiply_tiles<kTileRows, 3>
                         : count > 1 ? multiply_tiles<kTileRows, 2>
                                     : multiply_tiles<kTileRows, 1>;
    const auto of_two = count > 1 ? multiply_tiles<2, 4> : multiply_tiles<2, 1>;
    const auto of_one = count > 4   ? multiply_tiles<1, 8>
                        : count > 1 ? multiply_tiles<1, 4>
                                    : multiply_tiles<1, 1>;
    (rows >= kTileRows ? of_tall : rows > 1 ? of_two : of_one)(left, right, first, out);
  }
  for (size_t i = 1; symmetric && i < rows; ++i) {
    for (size_t j = 0; j < i; ++j) out[i * rows + j] = out[j * rows + i];
  }
}

/// The products of Rows vectors with each of `count` others that lie `step` apart. All have at least kLanes
/// numbers, side by side.
template <size_t Rows>
HWY_NOINLINE void dot_with_each(const double* x, size_t x_step, size_t depth, const double* others,
                                size_t step, size_t count, double* out) {
  const size_t last = depth - kLanes;
  const size_t whole = round_up(last, kLanes);
  // The last vector overlaps those before it, and is zero where it does.
  const auto overlaps = V(hn::Iota(V::Tag(), 0)) < V(double(whole - last));
  for (size_t first = 0; first < count; first += kLanes) {
    const double* rows[kLanes];
    V sums[Rows * kLanes];
    TWINSGD_UNROLL
    for (size_t n = 0; n < kLanes; ++n) rows[n] = others + std::min(first + n, count - 1) * step;
    TWINSGD_UNROLL
    for (size_t n = 0; n < Rows * kLanes; ++n)
      sums[n] =
          pick(overlaps, V(0), V::load(x + n / kLanes * x_step + last)) * V::load(rows[n % kLanes] + last);
    for (size_t k = 0; k < whole; k += kLanes) {
      TWINSGD_UNROLL
      for (size_t n = 0; n < Rows * kLanes; ++n)
        sums[n] = mul_add(V::load(x + n / kLanes * x_step + k), V::load(rows[n % kLanes] + k), sums[n]);
    }
    TWINSGD_UNROLL
    for (size_t row = 0; row < Rows; ++row) {
      double lanes[kLanes];
      totals(sums + row * kLanes).store(first + kLanes <= count ? out + row * count + first : lanes);
      for (size_t n = first; first + kLanes > count && n < count; ++n)
        out[row * count + n] = lanes[n - first];
    }
  }
}

inline void run_product(const batched::Product& product) {
  Shape shape = product.shape;
  View left = product.left;
  // Runs that share the right factor, and have one row each, become the rows of one product.
  const auto fold = [&](batched::Axis axis) {
    if (product.symmetric || (shape[kRows] > 1 && left.steps[axis] != left.steps[kRows] * shape[kRows]))
      return false;
    if (shape[kRows] == 1) left.steps[kRows] = left.steps[axis];
    shape.at[kRows] *= std::exchange(shape.at[axis], 1);
    return true;
  };
  const bool shared = product.right.steps[kRuns] == 0;
  if (shared && (shape[kRuns] == 1 || fold(kRuns)) && product.shares_right) fold(kReplicates);

  const size_t columns = shape[kColumns];
  const bool by_dots = !product.shares_right && (shape[kRows] < kTileRows || columns == 1) &&
                       product.depth >= kLanes && left.steps[kColumns] == 1 &&
                       product.right.steps[kRows] == 1;
  thread_local Buffer<double> scratch;
  RightFactor right{nullptr, columns, product.depth};
  const double* taken = nullptr;
  double* out = product.out.data;
  for (Index i{}; i[kReplicates] < shape[kReplicates]; ++i.at[kReplicates]) {
    for (i.at[kRuns] = 0; i[kRuns] < shape[kRuns]; ++i.at[kRuns], out += shape[kRows] * columns) {
      const double* factor = &product.right[i];
      if (by_dots && columns == 1) {
        dot_with_each<1>(factor, 0, product.depth, &left[i], left.steps[kRows], shape[kRows], out);
      } else if (by_dots) {
        for (u32 row = 0; row < shape[kRows]; row += 2)
          (row + 1 < shape[kRows] ? dot_with_each<2>
                                  : dot_with_each<1>)(&left[i.with(kRows, row)], left.steps[kRows],
                                                      product.depth, factor, product.right.steps[kColumns],
                                                      columns, out + row * columns);
      } else {
        if (std::exchange(taken, factor) != factor) right.take(factor, product.right, scratch);
        multiply_matrices({&left[i], shape[kRows], left.steps[kRows], left.steps[kColumns]}, right,
                          product.symmetric, out);
      }
    }
  }
}

/// Gauss and Jordan's elimination in its symmetric form, the sweep, which leaves minus the inverse.
inline bool invert_by_sweeps(double* matrix, const double* least_pivots, u32 size) {
  thread_local Buffer<double> scratch;
  scratch.resize(size);
  double* const pivots = scratch.data();
  for (size_t k = 0; k < size; ++k) {
    std::copy_n(matrix + k * size, size, pivots);
    if (!(pivots[k] > least_pivots[k])) return false;
    const double scale = -1 / std::exchange(pivots[k], -1);
    for (size_t j = 0; j < size; ++j) matrix[k * size + j] = matrix[j * size + k] = 0;
    for (size_t i = 0; i < size; ++i) {
      double* row = matrix + i * size;
      const double factor = pivots[i] * scale;
      size_t j = 0;
      for (; j + kLanes <= size; j += kLanes)
        mul_add(V(factor), V::load(pivots + j), V::load(row + j)).store(row + j);
      for (; j < size; ++j) row[j] += factor * pivots[j];
    }
  }
  for (size_t j = 0; j < size_t(size) * size; ++j) matrix[j] = -matrix[j];
  return true;
}

}  // namespace twinsgd::HWY_NAMESPACE::arrays
HWY_AFTER_NAMESPACE();
