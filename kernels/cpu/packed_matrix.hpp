// Matrix products for colouring points, dense norms and the pool's margins.
// Each entry is one sum in index order, whatever the shape, which a BLAS does not promise.
#pragma once

#include <algorithm>

#include "kernels/cpu/simd/pack.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

/// A right-hand factor, stored as panels two vectors wide. Zeros at the foot of its columns are skipped,
/// so an upper triangle costs about half.
template <class Real>
class PackedMatrix {
  using V = Pack<Real>;

 public:
  static constexpr size_t kPanel = 2 * V::kLanes;

  PackedMatrix() = default;

  /// Entry (i, j) is from[i * row_step + j * column_step].
  template <class T>
  HWY_NOINLINE PackedMatrix(const T* from, size_t rows, size_t columns, size_t row_step, size_t column_step)
      : rows_(rows), depths_(2 * ceil_div(columns, kPanel)), values_(rows * round_up(columns, kPanel)) {
    for (size_t first = 0; first < columns; first += kPanel) {
      const size_t width = std::min(kPanel, columns - first);
      for (size_t i = 0; i < rows; ++i) {
        Real* to = &values_[first * rows + i * kPanel];
        if (column_step == 1 && width == kPanel) {
          std::copy_n(from + i * row_step + first, kPanel, to);
          continue;
        }
        for (size_t j = 0; j < width; ++j) to[j] = Real(from[i * row_step + (first + j) * column_step]);
      }
      for (size_t v = 0; v < 2; ++v) {
        size_t& depth = depths_[first / V::kLanes + v] = rows;
        while (depth > 0 && is_zero(&values_[first * rows + (depth - 1) * kPanel + v * V::kLanes])) --depth;
      }
    }
  }

  static PackedMatrix square(const std::vector<double>& matrix, size_t d) {
    return matrix.empty() ? PackedMatrix() : PackedMatrix(matrix.data(), d, d, d, 1);
  }

  bool empty() const { return values_.empty(); }

  /// out = a times `columns` of this matrix's columns from `first`, a multiple of kPanel.
  /// `columns` is rounded up to whole vectors.
  HWY_NOINLINE void multiply(const Real* a, size_t a_stride, size_t count, Real* out, size_t out_stride,
                             size_t columns, size_t first = 0) const {
    for (size_t j = 0; j < columns; j += kPanel) {
      const size_t* depths = &depths_[(first + j) / V::kLanes];
      const Operands all{a,         a_stride, &values_[(first + j) * rows_], out + j, out_stride,
                         depths[0], depths[1]};
      if (j + V::kLanes < columns) {
        panel<6, 2>(all, count);
      } else {
        panel<6, 1>(all, count);
      }
    }
  }

 private:
  struct Operands {
    const Real* a;
    size_t a_stride;
    const Real* b;
    Real* out;
    size_t out_stride;
    size_t depth, second_depth;
  };

  static bool is_zero(const Real* vector) {
    return std::all_of(vector, vector + V::kLanes, [](Real value) { return value == 0; });
  }

  template <int Rows, int Vectors>
  void panel(Operands at, size_t count) const {
    // Eight rows go as two tiles of four: a tile of two cannot hide the multiply-add's latency.
    for (; count >= Rows && !(Rows == 6 && count == 8); count -= Rows) {
      tile<Rows, Vectors>(at);
      at.a += Rows * at.a_stride;
      at.out += Rows * at.out_stride;
    }
    if constexpr (Rows > 1) panel<Rows == 6 ? 4 : Rows / 2, Vectors>(at, count);
  }

  template <int FirstVector, int Vectors, int Count>
  HWY_INLINE static void add_products(const Operands& at, size_t from, size_t to, V (&sum)[Count]) {
    for (size_t k = from; k < to; ++k) {
      TWINSGD_UNROLL
      for (int i = 0; i < Count; ++i) {
        if (i % Vectors < FirstVector) continue;
        sum[i] = mul_add(V(at.a[i / Vectors * at.a_stride + k]),
                         V::load(at.b + k * kPanel + i % Vectors * V::kLanes), sum[i]);
      }
    }
  }

  template <int Rows, int Vectors>
  HWY_INLINE void tile(const Operands& at) const {
    V sum[Rows * Vectors];
    TWINSGD_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) sum[i] = V(Real(0));
    add_products<0, Vectors>(at, 0, at.depth, sum);
    if constexpr (Vectors == 2) add_products<1, Vectors>(at, at.depth, at.second_depth, sum);
    TWINSGD_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) {
      sum[i].store(at.out + i / Vectors * at.out_stride + i % Vectors * V::kLanes);
    }
  }

  size_t rows_ = 0;
  std::vector<size_t> depths_;  ///< For each vector of columns, the rows before its last zeros.
  Buffer<Real> values_;
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
