// Square matrices that stay diagonal for as long as they can, so that a large diagonal problem costs O(d).
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "kernels/core/models.hpp"
#include "twinsgd/array.hpp"

namespace twinsgd {

using Vector = Eigen::VectorXd;
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using MatrixView = Eigen::Ref<const Matrix>;

inline Eigen::Map<const Matrix> view_of(const Array& array) {
  return {array.values.data(), Eigen::Index(array.rows), Eigen::Index(array.columns)};
}
inline Eigen::Map<const Vector> view_of(const std::vector<double>& values) {
  return {values.data(), Eigen::Index(values.size())};
}

template <class Plain>
std::vector<double> to_std(const Eigen::PlainObjectBase<Plain>& values) {
  return {values.data(), values.data() + values.size()};
}

/// Few enough that no copy of a whole pool is made.
inline Eigen::Index rows_in_a_tile(Eigen::Index columns) {
  return std::clamp<Eigen::Index>(8 * columns, 256, 2048);
}

Matrix product(const MatrixView& a, const MatrixView& b);
/// a^T diag(weights) a, with weights of 1 if none is given.
Matrix gram(const MatrixView& a, const Vector& weights = {});
/// The lower triangle X with X^T X = matrix^-1, unless the matrix is singular to rounding.
std::optional<Matrix> inverse_root(const MatrixView& matrix);
/// The upper triangle U with U^T U = matrix, unless that is singular to rounding.
std::optional<Matrix> upper_factor(const Matrix& matrix);

/// It never changes, so its copies share their entries.
class DiagonalOrDense {
 public:
  DiagonalOrDense() = default;
  static DiagonalOrDense diagonal(Vector entries);
  static DiagonalOrDense identity(Eigen::Index d) { return diagonal(Vector::Ones(d)); }
  static DiagonalOrDense dense(Matrix entries);

  bool is_diagonal() const { return dense_ == nullptr; }
  Eigen::Index size() const { return is_diagonal() ? diagonal_.size() : dense_->rows(); }
  std::size_t bytes() const { return (is_diagonal() ? diagonal_.size() : dense_->size()) * sizeof(double); }
  Matrix matrix() const;
  Vector diagonal_entries() const;
  /// The diagonal of this times its transpose.
  Vector row_squares() const;

  DiagonalOrDense transposed() const;
  DiagonalOrDense operator*(const DiagonalOrDense& other) const;
  Vector operator*(const Vector& vector) const;
  /// This times its transpose: diagonal if the rows are orthogonal to rounding.
  DiagonalOrDense times_transpose() const;
  /// basis^T this basis, for a symmetric matrix; and the diagonal of that.
  DiagonalOrDense in_basis(const DiagonalOrDense& basis) const;
  Vector diagonal_in_basis(const DiagonalOrDense& basis) const;

 private:
  Vector diagonal_;
  std::shared_ptr<const Matrix> dense_;
};

/// A symmetric matrix as vectors * diag(values) * vectors^T. The values are in no order.
struct Spectrum {
  Vector values;
  DiagonalOrDense vectors;

  /// vectors * diag(values^exponent), a factor of the matrix to the power 2 exponent.
  DiagonalOrDense factor(double exponent = 0.5) const;
  DiagonalOrDense matrix() const;
  bool is_singular() const;
};

Spectrum decompose(const DiagonalOrDense& symmetric);
/// Its values alone, in a fraction of the time.
Vector eigenvalues(const DiagonalOrDense& symmetric);

/// Uniform among the orthogonal matrices.
DiagonalOrDense random_rotation(Eigen::Index d, std::uint64_t seed);

/// From the same streams and transform as the kernels'.
inline void fill_normals(const Stream& stream, u64 index, double* out, std::size_t count) {
  for (std::size_t j = 0; j < count; j += 4) {
    double four[4];
    four_variates<Quadratic>(stream, index, u32(j / 4), four);
    std::copy_n(four, std::min<std::size_t>(4, count - j), out + j);
  }
}

}  // namespace twinsgd
