// The symmetric eigenproblem: Householder's reduction, then implicit QL steps with Wilkinson's shift.
//
// The method is Eigen's too, but that applies each rotation to the whole matrix as it comes. Here they are
// saved up, and applied to one strip of the vectors at a time, in cache.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/cpu/interruption.hpp"
#include "kernels/cpu/parallel.hpp"
#include "kernels/cpu/simd/pack.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

/// Orthogonal row operations on a matrix that starts as the identity.
class RowOperations {
  using V = Pack<double>;
  static constexpr int kVectors = 4;
  static constexpr size_t kWidth = size_t(kVectors) * V::kLanes;
  static constexpr size_t kMostSaved = 1 << 18;

 public:
  explicit RowOperations(size_t size) : size_(size), strips_(round_up(size, kWidth) * size) {
    for (size_t j = 0; j < size; ++j) at(j, j) = 1;
  }

  double& at(size_t row, size_t column) {
    return strips_[(column / kWidth * size_ + row) * kWidth + column % kWidth];
  }

  /// Applies I - u u^T for each row of `reflectors`, last first. Row i has i entries, and those from i on are
  /// 0.
  void reflect(const double* reflectors, size_t pitch) {
    for_each_strip(double(size_) * double(size_), [&](size_t first) {
      V sums[kVectors];
      for (V& sum : sums) sum = V(0.0);
      // A pass finishes one reflection and sums for the next. The first has nothing to finish.
      for (size_t i = size_; i > 0; --i)
        reflect_strip(&strips_[first], i, reflectors + std::min(i, size_ - 1) * pitch,
                      reflectors + (i - 1) * pitch, sums);
    });
  }

  /// The rotations that follow act on rows (last - 1, last), then (last - 2, last - 1), and so on.
  void begin_chase(size_t last) {
    if (rotations_.size() > kMostSaved) flush();
    chases_.push_back({last, 0});
  }
  void rotate(double cosine, double sine) {
    rotations_.push_back({cosine, sine});
    ++chases_.back().length;
  }

  void flush() {
    for_each_strip(4.0 * double(rotations_.size()), [&](size_t first) {
      const Rotation* rotations = rotations_.data();
      for (const Chase& chase : chases_) {
        rotate_strip(&strips_[first + chase.last * kWidth], rotations, chase.length);
        rotations += chase.length;
      }
    });
    rotations_.clear();
    chases_.clear();
  }

 private:
  struct Rotation {
    double cosine, sine;
  };
  struct Chase {
    size_t last, length;
  };

  /// Calls work(where the strip starts).
  template <class Work>
  void for_each_strip(double operations_per_column, const Work& work) {
    in_parallel(ceil_div(size_, kWidth), operations_per_column * double(size_),
                [&](size_t strip) { work(strip * size_ * kWidth); });
  }

  HWY_INLINE static void reflect_strip(double* row, size_t count, const double* u, const double* next,
                                       V (&sums)[kVectors]) {
    V before[kVectors];
    TWINSGD_UNROLL
    for (int v = 0; v < kVectors; ++v) before[v] = std::exchange(sums[v], V(0.0));
    for (size_t i = 0; i < count; ++i, row += kWidth) {
      const V along(u[i]);
      const V ahead(next[i]);
      TWINSGD_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const V value = neg_mul_add(along, before[v], V::load(row + v * V::kLanes));
        value.store(row + v * V::kLanes);
        sums[v] = mul_add(ahead, value, sums[v]);
      }
    }
  }

  static void rotate_strip(double* row, const Rotation* rotations, size_t count) {
    V lower[kVectors];
    TWINSGD_UNROLL
    for (int v = 0; v < kVectors; ++v) lower[v] = V::load(row + v * V::kLanes);
    for (size_t i = 0; i < count; ++i, row -= kWidth) {
      const V cosine(rotations[i].cosine);
      const V sine(rotations[i].sine);
      TWINSGD_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const V upper = V::load(row - kWidth + v * V::kLanes);
        mul_add(cosine, lower[v], sine * upper).store(row + v * V::kLanes);
        lower[v] = neg_mul_add(sine, lower[v], cosine * upper);
      }
    }
    TWINSGD_UNROLL
    for (int v = 0; v < kVectors; ++v) lower[v].store(row + v * V::kLanes);
  }

  size_t size_;
  Buffer<double> strips_;
  std::vector<Rotation> rotations_;
  std::vector<Chase> chases_;
};

/// Reduces a symmetric matrix to a tridiagonal one, from the last row up.
class Reduction {
  using V = Pack<double>;
  /// Sums run over this many lanes whatever the vector, so that their rounding is the same.
  static constexpr size_t kBlockSize = 8;
  static constexpr int kVectors = kBlockSize / V::kLanes;

 public:
  const size_t pitch;
  Buffer<double> rows;  ///< Row i ends as its reflector.
  std::vector<double> diagonal;
  std::vector<double> coupling;  ///< Entry i joins i - 1 and i.

  Reduction(const double* matrix, size_t size, double scale)
      : pitch(round_up(size, 2 * kBlockSize) + kBlockSize),
        rows((size + 1) * pitch),
        diagonal(size),
        coupling(size),
        pull_(pitch),
        image_(pitch) {
    for (size_t i = 0; i < size; ++i) {
      for (size_t j = 0; j < size; ++j)
        rows[i * pitch + j] = matrix[std::max(i, j) * size + std::min(i, j)] / scale;
    }
    for (size_t i = size; i-- > 0;) reduce_row(i);
  }

 private:
  /// The matrix still lacks the last reflection, which subtracts u pull^T + pull u^T with u in row i + 1.
  void reduce_row(size_t i) {
    stop_if_asked();
    double* u = &rows[i * pitch];
    const double* last = u + pitch;
    for (size_t j = 0; j <= i; ++j) u[j] -= last[i] * pull_[j] + pull_[i] * last[j];
    diagonal[i] = u[i];
    std::fill(u + i, u + pitch, 0);
    if (i == 0) return;
    coupling[i] = make_reflector(u, i);
    std::fill(image_.begin(), image_.end(), 0);
    for (size_t r = 0; r < i; ++r) update_and_multiply(r, last, u);
    const double half = std::inner_product(u, u + i, image_.begin(), 0.0) / 2;
    for (size_t j = 0; j <= i; ++j) pull_[j] = image_[j] - half * u[j];
  }

  /// Turns x into the u for which I - u u^T leaves only x's last entry, and returns what that becomes.
  static double make_reflector(double* x, size_t count) {
    double& end = x[count - 1];
    const double rest = std::inner_product(x, &end, x, 0.0);
    const bool needed = rest > 1e-200;
    const double kept = needed ? -std::copysign(std::sqrt(rest + end * end), end) : end;
    const double factor = needed ? 1 / std::sqrt(kept * (kept - end)) : 0;
    end -= kept;
    for (size_t j = 0; j < count; ++j) x[j] *= factor;
    return kept;
  }

  /// Only the lower triangle and the blocks on the diagonal are kept up to date.
  HWY_INLINE void update_and_multiply(size_t r, const double* last, const double* u) {
    double* row = &rows[r * pitch];
    const double* pull = pull_.data();
    double* image = image_.data();
    const V own_last(last[r]);
    const V own_pull(pull[r]);
    const V own(u[r]);
    V sums[kVectors];
    for (V& sum : sums) sum = V(0.0);
    for (size_t block = 0; block <= r; block += kBlockSize) {
      TWINSGD_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const size_t j = block + v * V::kLanes;
        const V value = neg_mul_add(own_last, V::load(pull + j),
                                    neg_mul_add(own_pull, V::load(last + j), V::load(row + j)));
        value.store(row + j);
        sums[v] = mul_add(value, V::load(u + j), sums[v]);
        if (block + kBlockSize <= r) mul_add(value, own, V::load(image + j)).store(image + j);
      }
    }
    double s[kBlockSize];
    for (int v = 0; v < kVectors; ++v) sums[v].store(s + v * V::kLanes);
    image[r] += ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]));
  }

  Buffer<double> pull_, image_;
};

/// One QL step on rows first to last of a tridiagonal matrix, which shrinks the coupling after `first`.
inline void chase_bulge(double* diagonal, double* coupling, size_t first, size_t last,
                        RowOperations& vectors) {
  const double gap = (diagonal[first + 1] - diagonal[first]) / 2;
  const double top = coupling[first + 1];
  const double shift =
      diagonal[first] - top * top / (gap + std::copysign(std::sqrt(gap * gap + top * top), gap));
  double kept = diagonal[last] - shift;
  double bulge = coupling[last];
  vectors.begin_chase(last);
  for (size_t k = last; k > first; --k) {
    const double square = kept * kept + bulge * bulge;
    const double length = square > 1e-280 ? std::sqrt(square) : std::hypot(kept, bulge);
    const double c = length > 0 ? kept / length : 1;
    const double s = length > 0 ? bulge / length : 0;
    vectors.rotate(c, s);
    if (k < last) coupling[k + 1] = length;
    const double turn = s * (diagonal[k - 1] - diagonal[k]) + 2 * c * coupling[k];
    diagonal[k] += s * turn;
    diagonal[k - 1] -= s * turn;
    kept = coupling[k] = c * turn - coupling[k];
    bulge = s * coupling[k - 1];
    coupling[k - 1] *= c;
  }
}

inline bool diagonalise(double* matrix, size_t size, double* values, bool with_vectors) {
  double scale = 0x1p-1000;
  for (size_t i = 0; i < size * size; ++i) scale = std::max(scale, std::abs(matrix[i]));
  Reduction reduced(matrix, size, scale);
  RowOperations vectors(with_vectors ? size : 0);
  vectors.reflect(reduced.rows.data(), reduced.pitch);

  double* diagonal = reduced.diagonal.data();
  double* coupling = reduced.coupling.data();
  const auto negligible = [&](size_t k) {
    return std::abs(coupling[k]) <= 0x1p-53 * (std::abs(diagonal[k - 1]) + std::abs(diagonal[k])) + 1e-100;
  };
  for (size_t first = 0, steps = 0; first + 1 < size;) {
    size_t last = first;
    while (last + 1 < size && !negligible(last + 1)) ++last;
    if (last + 1 < size) coupling[last + 1] = 0;
    if (last == first) {
      ++first;
    } else {
      if (++steps > 30 * size) return false;
      chase_bulge(diagonal, coupling, first, last, vectors);
    }
  }
  vectors.flush();
  for (size_t k = 0; k < size; ++k) values[k] = diagonal[k] * scale;
  for (size_t j = 0; with_vectors && j < size; ++j) {
    for (size_t k = 0; k < size; ++k) matrix[j * size + k] = vectors.at(k, j);
  }
  return true;
}

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
