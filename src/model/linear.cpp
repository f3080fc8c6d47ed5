#include "model/linear.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/QR>

#include "kernels/cpu/cpu_device.hpp"
#include "model/normals.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

/// Eigen blocks its products by the caches that it detects, which would make sums differ between machines.
void fix_blocking() {
  static const bool fixed = (Eigen::setCpuCacheSizes(32 << 10, 512 << 10, 4 << 20), true);
  static_cast<void>(fixed);
}

/// Eigen is compiled for the oldest processors, on which its products are several times slower than this.
Matrix multiplied(const MatrixView& a, const MatrixView& b, bool lower_only) {
  Matrix out(a.rows(), b.cols());
  multiply({a.data(), b.data(), out.data(), std::size_t(a.rows()), std::size_t(a.cols()),
            std::size_t(b.cols()), std::size_t(a.outerStride()), std::size_t(b.outerStride()), lower_only});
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

}  // namespace

Matrix product(const MatrixView& a, const MatrixView& b) { return multiplied(a, b, false); }

Matrix gram(const MatrixView& a) {
  return multiplied(Matrix(a.transpose()), a, true).selfadjointView<Eigen::Lower>();
}

Vector solve_definite(const Matrix& matrix, const Vector& right) {
  fix_blocking();
  const Eigen::LLT<Eigen::MatrixXd> cholesky(matrix);
  if (cholesky.info() != Eigen::Success) return Vector::Constant(right.size(), std::nan(""));
  return cholesky.solve(right);
}

Linear Linear::diagonal(Vector entries) {
  Linear linear;
  linear.diagonal_ = std::move(entries);
  return linear;
}

Linear Linear::dense(Matrix entries) {
  Linear linear;
  linear.dense_ = std::move(entries);
  return linear;
}

Matrix Linear::matrix() const { return is_diagonal() ? Matrix(diagonal_.asDiagonal()) : dense_; }
Vector Linear::diagonal_entries() const { return is_diagonal() ? diagonal_ : Vector(dense_.diagonal()); }
Linear Linear::transposed() const { return is_diagonal() ? *this : dense(dense_.transpose()); }

Vector Linear::row_squares() const {
  if (is_diagonal()) return diagonal_.cwiseAbs2();
  return dense_.rowwise().squaredNorm();
}

Linear Linear::operator*(const Linear& other) const {
  if (is_diagonal() && other.is_diagonal()) return diagonal(diagonal_.cwiseProduct(other.diagonal_));
  if (is_diagonal()) return dense(diagonal_.asDiagonal() * other.dense_);
  if (other.is_diagonal()) return dense(dense_ * other.diagonal_.asDiagonal());
  return dense(product(dense_, other.dense_));
}

Vector Linear::operator*(const Vector& vector) const {
  if (is_diagonal()) return diagonal_.cwiseProduct(vector);
  return dense_ * vector;
}

Linear Linear::times_transpose() const {
  if (is_diagonal()) return diagonal(row_squares());
  Matrix square = multiplied(dense_, Matrix(dense_.transpose()), true).selfadjointView<Eigen::Lower>();
  return is_nearly_diagonal(square) ? diagonal(square.diagonal()) : dense(std::move(square));
}

Linear Spectrum::factor(double exponent) const {
  return vectors * Linear::diagonal(values.array().pow(exponent));
}
Linear Spectrum::matrix() const { return vectors * Linear::diagonal(values) * vectors.transposed(); }

bool Spectrum::is_singular() const {
  const double rounding = vectors.is_diagonal() ? 0 : double(values.size()) * 0x1p-52 * values.maxCoeff();
  return !(values.minCoeff() > rounding);
}

Spectrum decompose(const Linear& symmetric) {
  if (symmetric.is_diagonal()) return {symmetric.diagonal_entries(), Linear::identity(symmetric.size())};
  const Matrix matrix = symmetric.matrix();
  if (matrix.isDiagonal(0)) return {matrix.diagonal(), Linear::identity(matrix.rows())};
  fix_blocking();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver{Eigen::MatrixXd(matrix)};
  if (!matrix.allFinite() || solver.info() != Eigen::Success) {
    throw InputError("model: a matrix overflows double precision; rescale its entries or the data");
  }
  return {solver.eigenvalues(), Linear::dense(solver.eigenvectors())};
}

Linear random_rotation(Eigen::Index d, std::uint64_t seed) {
  fix_blocking();
  Eigen::MatrixXd normals(d, d);
  for (Eigen::Index j = 0; j < d; ++j)
    fill_normals({key_of(seed, Purpose::kRotation), 0}, j, normals.col(j).data(), d);
  const Eigen::HouseholderQR<Eigen::MatrixXd> qr(normals);
  const Eigen::MatrixXd q = qr.householderQ();
  return Linear::dense(q * qr.matrixQR().diagonal().cwiseSign().asDiagonal());
}

}  // namespace twinsgd
