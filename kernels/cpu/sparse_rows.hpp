// The margins of a pool that is mostly zeros, which cost less in the user's coordinates than in the model's.
#pragma once

#include "kernels/core/problem.hpp"
#include "kernels/cpu/packed_matrix.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

/// How many iterates share one pass over a pool.
inline constexpr size_t kIteratesAtOnce = 48;

template <class Real>
class SparseRows {
  using V = Pack<Real>;

 public:
  SparseRows() = default;

  /// Each row is taken times its entry of `signs`, unless that is empty.
  HWY_NOINLINE SparseRows(const Space& space, const std::vector<double>& signs) : d_(space.d), starts_{0} {
    std::vector<double> transform(d_ * d_);
    for (size_t i = 0; i < transform.size(); ++i) transform[i] = space.transform.at(i / d_, i % d_, d_);
    to_user_ = PackedMatrix<Real>(transform.data(), d_, d_, 1, d_);
    for (size_t i = 0; i < space.rows->rows; ++i) {
      for (size_t j = 0; j < d_; ++j) {
        const double value = space.rows->values[i * d_ + j];
        if (value != 0)
          entries_.push_back({u32(j * kIteratesAtOnce), Real(signs.empty() ? value : value * signs[i])});
      }
      starts_.push_back(entries_.size());
    }
  }

  bool empty() const { return starts_.empty(); }

  /// Iterates, `pitch` apart, as [user's coordinate][iterate].
  HWY_NOINLINE Buffer<Real> columns_of(const Real* iterates, size_t pitch, size_t count) const {
    Buffer<Real> rows(count * pitch);
    to_user_.multiply(iterates, pitch, count, rows.data(), pitch, d_);
    Buffer<Real> columns(d_ * kIteratesAtOnce);
    for (size_t i = 0; i < count; ++i) {
      for (size_t j = 0; j < d_; ++j) columns[j * kIteratesAtOnce + i] = rows[i * pitch + j];
    }
    return columns;
  }

  /// Writes out[iterate * pitch + i], the margin of row first + i. Rows past the last have 0.
  HWY_NOINLINE void multiply(const Real* columns, size_t first, size_t count, Real* out, size_t pitch) const {
    constexpr size_t kRows = kCacheLine / sizeof(Real);
    for (size_t done = 0; done < count; done += kRows) {
      alignas(kCacheLine) Real margins[kRows][kIteratesAtOnce];
      for (size_t i = 0; i < kRows; ++i) margins_of(first + done + i, columns, margins[i]);
      for (size_t iterate = 0; iterate < kIteratesAtOnce; ++iterate) {
        TWINSGD_UNROLL
        for (size_t i = 0; i < kRows; ++i) out[iterate * pitch + done + i] = margins[i][iterate];
      }
    }
  }

 private:
  struct Entry {
    u32 offset;
    Real value;
  };

  HWY_INLINE void margins_of(size_t row, const Real* columns, Real* out) const {
    constexpr size_t kVectors = std::min<size_t>(kIteratesAtOnce / V::kLanes, 6);
    const size_t last = starts_.size() - 1;
    for (size_t lane = 0; lane < kIteratesAtOnce; lane += kVectors * V::kLanes) {
      V sums[kVectors];
      TWINSGD_UNROLL
      for (V& sum : sums) sum = V(Real(0));
      for (size_t at = starts_[std::min(row, last)], end = starts_[std::min(row + 1, last)]; at < end; ++at) {
        const V value(entries_[at].value);
        TWINSGD_UNROLL
        for (size_t v = 0; v < kVectors; ++v)
          sums[v] = mul_add(value, V::load(columns + entries_[at].offset + lane + v * V::kLanes), sums[v]);
      }
      TWINSGD_UNROLL
      for (size_t v = 0; v < kVectors; ++v) sums[v].store(out + lane + v * V::kLanes);
    }
  }

  size_t d_ = 0;
  PackedMatrix<Real> to_user_;
  std::vector<size_t> starts_;
  std::vector<Entry> entries_;
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
