// The SIMD algebra against Eigen's.
#include <gtest/gtest.h>

#include <Eigen/Eigenvalues>

#include "geometry/linear.hpp"
#include "kernels/cpu/parallel.hpp"
#include "validate/algebra.hpp"

namespace twinsgd::test {
namespace {

TEST(Products, MatchPlainSumsOnShapesThatFillNoTile) {
  Instances random(1);
  for (const int rows : {1, 8, 49, 101}) {
    for (const int columns : {1, 7, 17, 50, 97}) {
      const Matrix wider = random.normals(rows, columns + 3);
      const auto a = wider.leftCols(columns);
      const Matrix b = random.normals(columns, rows + 2);
      EXPECT_LT((product(a, b) - a.lazyProduct(b)).norm(), 1e-11) << rows << ' ' << columns;
      EXPECT_LT((gram(a) - a.transpose().lazyProduct(a)).norm(), 1e-11) << rows << ' ' << columns;
      const Vector weights = random.normals(rows, 1);
      EXPECT_LT((gram(a, weights) - a.transpose().lazyProduct(weights.asDiagonal() * a)).norm(), 1e-11);
    }
  }
}

TEST(Products, MatchPlainSumsAcrossBlocksOfDepthAndSkipOnlyZeros) {
  Instances random(5);
  for (const int d : {256, 257, 530}) {
    const Matrix full = random.normals(d, d);
    const Matrix upper = full.triangularView<Eigen::Upper>();
    const Matrix lower = full.triangularView<Eigen::Lower>();
    for (const Matrix* left : {&full, &upper, &lower}) {
      for (const Matrix* right : {&full, &upper, &lower}) {
        const Vector probe = random.normals(d, 1);
        EXPECT_LT((product(*left, *right) * probe - *left * (*right * probe)).norm(), 1e-9) << d;
      }
    }
    EXPECT_EQ(product(Matrix::Zero(d, d), full).norm(), 0) << d;
  }
}

TEST(SetUp, GivesTheSameBitsOnAnyNumberOfCores) {
  const Matrix tall = Instances(6).normals(700, 300);
  const auto results = [&](int count) {
    const SetUpCores cores(count);
    const Matrix square = gram(tall);
    return std::array{square, product(tall, square),
                      decompose(DiagonalOrDense::dense(square)).vectors.matrix()};
  };
  const auto alone = results(1);
  for (const int count : {2, 5}) EXPECT_TRUE(results(count) == alone) << count;
}

TEST(InverseRoots, InvertADefiniteMatrixAndRefuseAnyOther) {
  Instances random(2);
  for (const int d : {1, 64, 65, 201}) {
    Matrix matrix = random.symmetric(d, 1e-6, 1);
    const Matrix inverse = gram(inverse_root(matrix).value_or(Matrix::Zero(d, d)));
    EXPECT_LT((product(inverse, matrix) - Matrix::Identity(d, d)).norm(), 1e-8) << d;
    matrix(d - 1, d - 1) = 0;
    EXPECT_FALSE(inverse_root(matrix).has_value()) << d;
  }
}

TEST(CholeskyFactors, MatchEigenAcrossPanelsAndRefuseAnIndefiniteMatrix) {
  Instances random(4);
  for (const int d : {1, 64, 65, 150}) {
    Matrix matrix = random.symmetric(d, 1e-3, 1);
    const Matrix expected = Eigen::LLT<Eigen::MatrixXd>(matrix).matrixU();
    EXPECT_LT((upper_factor(matrix).value_or(Matrix::Zero(d, d)) - expected).norm(), 1e-12) << d;
    matrix(d - 1, d - 1) = -1;
    EXPECT_FALSE(upper_factor(matrix).has_value()) << d;
  }
}

TEST(RandomRotations, AreTheQOfTheirGaussianMatrixAcrossPanels) {
  for (const int d : {3, 64, 65, 128, 129, 300}) {
    Eigen::MatrixXd normals(d, d);
    for (int j = 0; j < d; ++j) fill_normals({key_of(7, Purpose::kRotation), 0}, j, normals.col(j).data(), d);
    const Matrix q = random_rotation(d, 7).matrix();
    const Matrix r = q.transpose() * normals;
    EXPECT_LT((gram(q) - Matrix::Identity(d, d)).norm(), 1e-12) << d;
    EXPECT_LT(Matrix(r.triangularView<Eigen::StrictlyLower>()).norm(), 1e-11) << d;
    EXPECT_GT(r.diagonal().minCoeff(), 0) << d;
  }
}

TEST(RandomRotations, HaveTheSameBitsOnAnyNumberOfCores) {
  const Matrix alone = random_rotation(561, 7).matrix();
  const SetUpCores cores(3);
  EXPECT_TRUE(random_rotation(561, 7).matrix() == alone);
}

void expect_decomposed(const Matrix& matrix, double scale = 1) {
  const Eigen::Index d = matrix.rows();
  const Spectrum spectrum = decompose(DiagonalOrDense::dense(scale * matrix));
  const Matrix vectors = spectrum.vectors.matrix();
  Vector values = spectrum.values / scale;
  const double rounding = 4e-16 * double(d) * matrix.norm();
  EXPECT_LT((gram(vectors) - Matrix::Identity(d, d)).norm(), 4e-15 * double(d));
  EXPECT_LT((product(matrix, vectors) - vectors * values.asDiagonal()).norm(), rounding);
  std::sort(values.begin(), values.end());
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(matrix, Eigen::EigenvaluesOnly);
  EXPECT_LT((values - solver.eigenvalues()).norm(), rounding);
  values = eigenvalues(DiagonalOrDense::dense(scale * matrix)) / scale;
  std::sort(values.begin(), values.end());
  EXPECT_LT((values - solver.eigenvalues()).norm(), rounding);
}

TEST(Eigenvectors, AreOrthogonalAndMatchEigenOnAwkwardMatrices) {
  Instances random(3);
  for (const int d : {65, 72, 97, 130}) {
    SCOPED_TRACE(d);
    const Matrix square = random.normals(d, d);
    for (const double scale : {1.0, 1e-250, 1e250}) expect_decomposed(square + square.transpose(), scale);
    expect_decomposed(gram(random.normals(5, d)));
    expect_decomposed(Matrix::Ones(d, d));
    expect_decomposed(Matrix::Identity(d, d) + 1e-14 * gram(square));
    for (const double decades : {30.0, -30.0}) {
      const Vector sizes = Eigen::pow(10.0, Eigen::ArrayXd::LinSpaced(d, 0, decades));
      expect_decomposed(gram(Matrix(square * sizes.asDiagonal())));
    }
    // Wilkinson's matrix has pairs of eigenvalues that agree to many digits. Cut once, it falls into blocks.
    Matrix chain = Vector::LinSpaced(d, -(d - 1) / 2.0, (d - 1) / 2.0).cwiseAbs().asDiagonal();
    chain.diagonal(1).setOnes();
    chain.diagonal(-1).setOnes();
    expect_decomposed(chain);
    chain(20, 21) = chain(21, 20) = 0;
    chain.diagonal().setZero();
    expect_decomposed(chain);
  }
}

TEST(Eigenvectors, HoldOverSeveralTiles) {
  const Matrix square = Instances(4).normals(600, 600);
  expect_decomposed(square + square.transpose());
}

}  // namespace
}  // namespace twinsgd::test
