#include "geometry/linear.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/QR>

#include "geometry/normals.hpp"
#include "kernels/cpu/cpu_device.hpp"
#include "kernels/cpu/parallel.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

/// Eigen blocks its products by the caches that it detects, which would make sums differ between machines.
void fix_blocking() {
  static const bool fixed = (Eigen::setCpuCacheSizes(32 << 10, 512 << 10, 4 << 20), true);
  static_cast<void>(fixed);
}

/// Above this size the SIMD kernels take over from Eigen, which is compiled for the oldest processors.
constexpr Eigen::Index kSmall = 64;

Factor plain(const MatrixView& a) { return {a.data(), std::size_t(a.outerStride()), 1}; }
Factor transposed(const MatrixView& a) { return {a.data(), 1, std::size_t(a.outerStride())}; }

Matrix multiplied(Factor a, Factor b, Eigen::Index rows, Eigen::Index depth, Eigen::Index columns,
                  bool symmetric = false, const double* weights = nullptr) {
  Matrix out(rows, columns);
  multiply(
      {a, b, weights, out.data(), std::size_t(rows), std::size_t(depth), std::size_t(columns), symmetric});
  return out;
}

/// a a^T
Matrix outer(const MatrixView& a) {
  return multiplied(plain(a), transposed(a), a.rows(), a.cols(), a.rows(), true);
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

/// How many columns Eigen's HouseholderQR takes at a time.
constexpr Eigen::Index kPanel = 48;
/// How many columns a thread reflects at a time. A multiple of Eigen's register blocks, or sums would change.
constexpr Eigen::Index kTile = 256;

/// Multiplies `block` by a panel's Householder reflections if `forward`, and otherwise by their inverse.
void reflect(Eigen::Block<Eigen::MatrixXd> block, const Eigen::Block<Eigen::MatrixXd>& panel,
             const Eigen::VectorBlock<Eigen::VectorXd>& coefficients, bool forward) {
  const Eigen::Index tiles = std::max<Eigen::Index>(1, block.cols() / kTile);
  in_parallel(tiles, 4.0 * double(block.size() * panel.cols()), [&](std::size_t i) {
    const Eigen::Index first = Eigen::Index(i) * kTile;
    const Eigen::Index columns = Eigen::Index(i) + 1 < tiles ? kTile : block.cols() - first;
    auto tile = block.middleCols(first, columns);
    Eigen::internal::apply_block_householder_on_the_left(tile, panel, coefficients, forward);
  });
}

/// HouseholderQR's Q, bit for bit, but on every core. Leaves R in the upper triangle of `matrix`.
Eigen::MatrixXd orthogonal_factor(Eigen::MatrixXd& matrix) {
  const Eigen::Index d = matrix.rows();
  // Below two full panels, Eigen takes narrower ones to form Q.
  if (d < 2 * kPanel) {
    const Eigen::HouseholderQR<Eigen::MatrixXd> qr(matrix);
    matrix = qr.matrixQR();
    return qr.householderQ();
  }
  Eigen::VectorXd coefficients(d);
  for (Eigen::Index first = 0; first < d; first += kPanel) {
    const Eigen::Index width = std::min(kPanel, d - first);
    const Eigen::Index rest = d - first - width;
    auto panel = matrix.block(first, first, d - first, width);
    auto own = coefficients.segment(first, width);
    Eigen::internal::householder_qr_inplace_unblocked(panel, own);
    if (rest > 0) reflect(matrix.bottomRightCorner(d - first, rest), panel, own, false);
  }
  Eigen::MatrixXd q = Eigen::MatrixXd::Identity(d, d);
  for (Eigen::Index end = d; end > 0; end -= kPanel) {
    const Eigen::Index first = std::max<Eigen::Index>(0, end - kPanel);
    reflect(q.bottomRightCorner(d - first, d - first), matrix.block(first, first, d - first, end - first),
            coefficients.segment(first, end - first), true);
  }
  return q;
}

}  // namespace

Matrix product(const MatrixView& a, const MatrixView& b) {
  return multiplied(plain(a), plain(b), a.rows(), a.cols(), b.cols());
}

Matrix gram(const MatrixView& a, const Vector& weights) {
  return multiplied(transposed(a), plain(a), a.cols(), a.rows(), a.cols(), true,
                    weights.size() > 0 ? weights.data() : nullptr);
}

std::optional<Matrix> inverse_root(const MatrixView& matrix) {
  const Eigen::Index d = matrix.rows();
  if (d <= kSmall) {
    const std::optional<Matrix> upper = upper_factor(matrix);
    if (!upper) return {};
    return Matrix(upper->transpose().triangularView<Eigen::Lower>().solve(Eigen::MatrixXd::Identity(d, d)));
  }
  // By halves, so that nearly all of the work is in products.
  const Eigen::Index a = d / 2;
  const Eigen::Index b = d - a;
  const std::optional<Matrix> first = inverse_root(matrix.topLeftCorner(a, a));
  if (!first) return {};
  const Matrix below = multiplied(plain(matrix.bottomLeftCorner(b, a)), transposed(*first), b, a, a);
  const std::optional<Matrix> second = inverse_root(matrix.bottomRightCorner(b, b) - outer(below));
  if (!second) return {};
  Matrix root(d, d);
  root << *first, Matrix::Zero(a, b), -product(*second, product(below, *first)), *second;
  return root;
}

std::optional<Matrix> upper_factor(const Matrix& matrix) {
  fix_blocking();
  Matrix upper = matrix;
  // A panel of rows at a time, so that nearly all of the work is in products.
  for (Eigen::Index first = 0; first < matrix.rows(); first += kSmall) {
    const Eigen::Index width = std::min(kSmall, matrix.rows() - first);
    const Eigen::Index rest = matrix.rows() - first - width;
    const Eigen::LLT<Eigen::MatrixXd> corner(upper.block(first, first, width, width));
    if (corner.info() != Eigen::Success) return {};
    upper.block(first, first, width, width) = corner.matrixU();
    if (rest == 0) break;
    const Matrix beside =
        corner.matrixL().solve(Eigen::MatrixXd(upper.block(first, first + width, width, rest)));
    upper.block(first, first + width, width, rest) = beside;
    upper.block(first + width, first, rest, width).setZero();
    upper.bottomRightCorner(rest, rest) -= gram(beside);
  }
  return upper;
}

Linear Linear::diagonal(Vector entries) {
  Linear linear;
  linear.diagonal_ = std::move(entries);
  return linear;
}

Linear Linear::dense(Matrix entries) {
  Linear linear;
  linear.dense_ = std::make_shared<const Matrix>(std::move(entries));
  return linear;
}

Matrix Linear::matrix() const { return is_diagonal() ? Matrix(diagonal_.asDiagonal()) : *dense_; }
Vector Linear::diagonal_entries() const { return is_diagonal() ? diagonal_ : Vector(dense_->diagonal()); }

Linear Linear::transposed() const {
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

Vector Linear::row_squares() const {
  if (is_diagonal()) return diagonal_.cwiseAbs2();
  return dense_->rowwise().squaredNorm();
}

Linear Linear::operator*(const Linear& other) const {
  if (is_diagonal() && other.is_diagonal()) return diagonal(diagonal_.cwiseProduct(other.diagonal_));
  if (is_diagonal() && (diagonal_.array() == 1).all()) return other;
  if (other.is_diagonal() && (other.diagonal_.array() == 1).all()) return *this;
  if (is_diagonal()) return dense(diagonal_.asDiagonal() * *other.dense_);
  if (other.is_diagonal()) return dense(*dense_ * other.diagonal_.asDiagonal());
  return dense(product(*dense_, *other.dense_));
}

Vector Linear::operator*(const Vector& vector) const {
  if (is_diagonal()) return diagonal_.cwiseProduct(vector);
  return *dense_ * vector;
}

Linear Linear::times_transpose() const {
  if (is_diagonal()) return diagonal(row_squares());
  Matrix square = outer(*dense_);
  return is_nearly_diagonal(square) ? diagonal(square.diagonal()) : dense(std::move(square));
}

Linear Linear::in_basis(const Linear& basis) const {
  if (basis.is_diagonal()) return basis * *this * basis;
  const Linear image = *this * basis;
  return dense(
      multiplied(twinsgd::transposed(*basis.dense_), plain(*image.dense_), size(), size(), size(), true));
}

Vector Linear::diagonal_in_basis(const Linear& basis) const {
  if (basis.is_diagonal()) return diagonal_entries().cwiseProduct(basis.row_squares());
  const Linear image = *this * basis;
  Vector sums = Vector::Zero(size());
  for (Eigen::Index i = 0; i < size(); ++i) sums += image.dense_->row(i).cwiseProduct(basis.dense_->row(i));
  return sums;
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
  Matrix matrix = symmetric.matrix();
  if (matrix.isDiagonal(0)) return {matrix.diagonal(), Linear::identity(matrix.rows())};
  if (matrix.allFinite() && matrix.rows() > kSmall) {
    Vector values(matrix.rows());
    if (diagonalise(matrix.data(), matrix.rows(), values.data(), true)) {
      // The signs that come out depend on the processor's rounding, and they decide which noise a mode draws.
      const Eigen::RowVectorXd any = Eigen::RowVectorXd::LinSpaced(matrix.rows(), 1, 2).array().sqrt();
      const Eigen::RowVectorXd sides = any.lazyProduct(matrix);
      matrix.array().rowwise() *= 1 - 2 * (sides.array() < 0).cast<double>();
      return {values, Linear::dense(std::move(matrix))};
    }
  } else if (matrix.allFinite()) {
    fix_blocking();
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver{Eigen::MatrixXd(matrix)};
    if (solver.info() == Eigen::Success) return {solver.eigenvalues(), Linear::dense(solver.eigenvectors())};
  }
  refuse_overflow();
}

Vector eigenvalues(const Linear& symmetric) {
  if (symmetric.is_diagonal() || symmetric.size() <= kSmall) return decompose(symmetric).values;
  Matrix matrix = symmetric.matrix();
  Vector values(matrix.rows());
  if (!matrix.allFinite() || !diagonalise(matrix.data(), matrix.rows(), values.data(), false))
    refuse_overflow();
  return values;
}

/// The Q of the QR decomposition of a Gaussian matrix, with R's diagonal positive.
Linear random_rotation(Eigen::Index d, std::uint64_t seed) {
  fix_blocking();
  Eigen::MatrixXd normals(d, d);
  for (Eigen::Index j = 0; j < d; ++j)
    fill_normals({key_of(seed, Purpose::kRotation), 0}, j, normals.col(j).data(), d);
  const Eigen::MatrixXd q = orthogonal_factor(normals);
  return Linear::dense(q * normals.diagonal().cwiseSign().asDiagonal());
}

}  // namespace twinsgd
