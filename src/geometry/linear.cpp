#include "geometry/linear.hpp"

#include "kernels/cpu/blas.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

/// Each factor is taken as it is, or transposed.
Matrix multiplied(const MatrixView& a, bool a_transposed, const MatrixView& b, bool b_transposed,
                  bool symmetric) {
  Matrix out(a_transposed ? a.cols() : a.rows(), b_transposed ? b.rows() : b.cols());
  multiply({a.data(), b.data(), out.data(), u32(out.rows()), u32(a_transposed ? a.rows() : a.cols()),
            u32(out.cols()), u32(a.outerStride()), u32(b.outerStride()), u32(out.cols()), b_transposed,
            a_transposed},
           symmetric);
  return out;
}

bool is_nearly_diagonal(const Matrix& symmetric) {
  const Vector scale = symmetric.diagonal().cwiseAbs().cwiseSqrt();
  for (Eigen::Index i = 0; i < symmetric.rows(); ++i) {
    for (Eigen::Index j = 0; j < i; ++j) {
      if (!(std::abs(symmetric(i, j)) <= 1e-12 * scale[i] * scale[j])) return false;
    }
  }
  return true;
}

[[noreturn]] void refuse_overflow() {
  throw InputError("model: a matrix overflows double precision; rescale its entries or the data");
}

std::optional<Matrix> lower_triangle(Matrix matrix, bool invert) {
  if (!cholesky(matrix.data(), int(matrix.rows()), invert) || !matrix.allFinite()) return {};
  matrix.triangularView<Eigen::StrictlyUpper>().setZero();
  return matrix;
}

}  // namespace

Matrix product(const MatrixView& a, const MatrixView& b) { return multiplied(a, false, b, false, false); }

Matrix gram(const MatrixView& a, const Vector& weights) {
  if (weights.size() == 0) return multiplied(a, true, a, false, true);
  const auto size = u32(a.cols());
  Matrix sum = Matrix::Zero(size, size), weighted;
  for (Eigen::Index first = 0; first < a.rows(); first += weighted.rows()) {
    const Eigen::Index count = std::min(rows_in_a_tile(size), a.rows() - first);
    weighted = weights.segment(first, count).asDiagonal() * a.middleRows(first, count);
    add_to_upper({weighted.data(), a.row(first).data(), sum.data(), size, u32(count), size, size,
                  u32(a.outerStride()), size, false, true});
  }
  mirror_upper(sum.data(), size, size);
  return sum;
}

std::optional<Matrix> inverse_root(const MatrixView& matrix) { return lower_triangle(matrix, true); }

std::optional<Matrix> upper_factor(const Matrix& matrix) {
  std::optional<Matrix> factor = lower_triangle(matrix, false);
  if (factor) factor->transposeInPlace();
  return factor;
}

DiagonalOrDense DiagonalOrDense::diagonal(Vector entries) {
  DiagonalOrDense linear;
  linear.diagonal_ = std::move(entries);
  return linear;
}

DiagonalOrDense DiagonalOrDense::dense(Matrix entries) {
  DiagonalOrDense linear;
  linear.dense_ = std::make_shared<const Matrix>(std::move(entries));
  return linear;
}

Matrix DiagonalOrDense::matrix() const { return is_diagonal() ? Matrix(diagonal_.asDiagonal()) : *dense_; }
Vector DiagonalOrDense::diagonal_entries() const {
  return is_diagonal() ? diagonal_ : Vector(dense_->diagonal());
}

DiagonalOrDense DiagonalOrDense::transposed() const {
  if (is_diagonal()) return *this;
  // A few rows at a time, so that whole cache lines are written.
  constexpr Eigen::Index kRows = 8;
  Matrix out(size(), size());
  for (Eigen::Index first = 0; first < size(); first += kRows) {
    const Eigen::Index count = std::min(kRows, size() - first);
    out.middleCols(first, count) = dense_->middleRows(first, count).transpose();
  }
  return dense(std::move(out));
}

Vector DiagonalOrDense::row_squares() const {
  if (is_diagonal()) return diagonal_.cwiseAbs2();
  return dense_->rowwise().squaredNorm();
}

DiagonalOrDense DiagonalOrDense::operator*(const DiagonalOrDense& other) const {
  if (is_diagonal() && other.is_diagonal()) return diagonal(diagonal_.cwiseProduct(other.diagonal_));
  if (is_diagonal() && (diagonal_.array() == 1).all()) return other;
  if (other.is_diagonal() && (other.diagonal_.array() == 1).all()) return *this;
  if (is_diagonal()) return dense(diagonal_.asDiagonal() * *other.dense_);
  if (other.is_diagonal()) return dense(*dense_ * other.diagonal_.asDiagonal());
  return dense(product(*dense_, *other.dense_));
}

Vector DiagonalOrDense::operator*(const Vector& vector) const {
  if (is_diagonal()) return diagonal_.cwiseProduct(vector);
  return *dense_ * vector;
}

DiagonalOrDense DiagonalOrDense::times_transpose() const {
  if (is_diagonal()) return diagonal(row_squares());
  Matrix square = multiplied(*dense_, false, *dense_, true, true);
  return is_nearly_diagonal(square) ? diagonal(square.diagonal()) : dense(std::move(square));
}

DiagonalOrDense DiagonalOrDense::in_basis(const DiagonalOrDense& basis) const {
  if (basis.is_diagonal()) return basis * *this * basis;
  const DiagonalOrDense image = *this * basis;
  return dense(multiplied(*basis.dense_, true, *image.dense_, false, true));
}

Vector DiagonalOrDense::diagonal_in_basis(const DiagonalOrDense& basis) const {
  if (basis.is_diagonal()) return diagonal_entries().cwiseProduct(basis.row_squares());
  const DiagonalOrDense image = *this * basis;
  Vector sums = Vector::Zero(size());
  for (Eigen::Index i = 0; i < size(); ++i) sums += image.dense_->row(i).cwiseProduct(basis.dense_->row(i));
  return sums;
}

DiagonalOrDense Spectrum::factor(double exponent) const {
  return vectors * DiagonalOrDense::diagonal(values.array().pow(exponent));
}
DiagonalOrDense Spectrum::matrix() const {
  // A multiple of the identity stays exactly diagonal, whatever its vectors.
  if (values.minCoeff() == values.maxCoeff()) return DiagonalOrDense::diagonal(values);
  return vectors * DiagonalOrDense::diagonal(values) * vectors.transposed();
}

bool Spectrum::is_singular() const {
  const double rounding = vectors.is_diagonal() ? 0 : double(values.size()) * 0x1p-52 * values.maxCoeff();
  return !(values.minCoeff() > rounding);
}

Spectrum decompose(const DiagonalOrDense& symmetric) {
  if (symmetric.is_diagonal())
    return {symmetric.diagonal_entries(), DiagonalOrDense::identity(symmetric.size())};
  Matrix matrix = symmetric.matrix();
  if (matrix.isDiagonal(0)) return {matrix.diagonal(), DiagonalOrDense::identity(matrix.rows())};
  Vector values(matrix.rows());
  if (!matrix.allFinite() || !diagonalise(matrix.data(), int(matrix.rows()), values.data(), true))
    refuse_overflow();
  // The signs that come out depend on the processor's rounding, and they decide which noise a mode draws.
  const Eigen::RowVectorXd any = Eigen::RowVectorXd::LinSpaced(matrix.rows(), 1, 2).array().sqrt();
  for (auto vector : matrix.rowwise()) vector *= vector.dot(any) < 0 ? -1 : 1;
  return {values, DiagonalOrDense::dense(std::move(matrix)).transposed()};
}

Vector eigenvalues(const DiagonalOrDense& symmetric) {
  if (symmetric.is_diagonal()) return symmetric.diagonal_entries();
  Matrix matrix = symmetric.matrix();
  Vector values(matrix.rows());
  if (!matrix.allFinite() || !diagonalise(matrix.data(), int(matrix.rows()), values.data(), false))
    refuse_overflow();
  return values;
}

DiagonalOrDense random_rotation(Eigen::Index d, std::uint64_t seed) {
  Matrix vectors(d, d);
  for (Eigen::Index j = 0; j < d; ++j)
    fill_normals({key_of(seed, Purpose::kRotation), 0}, j, vectors.row(j).data(), d);
  orthonormalise(vectors.data(), int(d));
  return DiagonalOrDense::dense(std::move(vectors)).transposed();
}

}  // namespace twinsgd
