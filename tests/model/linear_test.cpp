// The SIMD products against Eigen's plain sums.
#include <gtest/gtest.h>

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
    }
  }
}

}  // namespace
}  // namespace twinsgd::test
