// Arrays on a back end, and formulas of them, as in NumPy.
//
// Every array is [replicate][run][row][column], and an axis of size 1 is repeated to match another array's.
#pragma once

#include <vector>

#include "kernels/core/operations.hpp"
#include "kernels/core/problem.hpp"

namespace twinsgd::training {

using batched::Axis, batched::kColumns, batched::kReplicates, batched::kRows, batched::kRuns,
    batched::Operations, batched::Shape;

class Expression;

/// Copies and slices share their numbers.
class Tensor {
 public:
  /// Zero, of any shape.
  Tensor() = default;
  /// Works the formula out, into new memory.
  Tensor(const Expression& formula);
  /// Its numbers are not set.
  Tensor(Operations& operations, Shape shape);
  /// A matrix that all runs share.
  static Tensor shared(Operations& operations, std::shared_ptr<const double> numbers, std::size_t rows,
                       std::size_t columns);
  static Tensor shared(Operations& operations, std::vector<double> numbers, std::size_t rows = 1);
  /// For transformed(). The map must outlive it.
  static Tensor shared(Operations& operations, const LinearMap& map);

  /// The numbers from `first`, along the rows or the columns.
  static Tensor counting(Operations& operations, Axis axis, u32 count, u64 first = 0);

  explicit operator bool() const { return operations_ != nullptr; }
  Operations& operations() const { return *operations_; }
  const Shape& shape() const { return shape_; }
  batched::View view() const;

  Tensor slice(Axis axis, std::size_t first, std::size_t count = 1) const;
  Tensor swapped(Axis a, Axis b) const;
  Tensor transposed() const { return swapped(kRows, kColumns); }
  /// One row as a matrix.
  Tensor with_rows(u32 rows) const;
  /// Of a square matrix, as one row.
  Tensor diagonal() const;

  /// A copy of the rows whose `numbers` are given, one to a row.
  Tensor rows_numbered(const Tensor& numbers) const;

  void assign(const Expression& formula) const;
  std::vector<double> download() const;

  friend Tensor multiply(const Tensor& left, const Tensor& right, bool symmetric);

 private:
  Operations* operations_ = nullptr;
  std::shared_ptr<const void> memory_;
  Shape shape_{{1, 1, 1, 1}};
  batched::View view_{};
  bool shared_ = false;
};

/// A formula that has not been worked out yet, so that all of it takes one pass over memory.
class Expression {
 public:
  Expression(double constant) : code_{{batched::Op::kConstant, constant, {}}} {}
  Expression(const Tensor& tensor);
  Expression(batched::Op op, Expression a);
  Expression(batched::Op op, Expression a, Expression b);

  Tensor reduced(Axis axis, bool largest) const;

 private:
  friend class Tensor;

  batched::Program program() const;

  std::vector<batched::Program::Instruction> code_;
  std::vector<Tensor> inputs_;
  Shape shape_{{1, 1, 1, 1}};
};

/// Each run's matrix product. If it is known to be `symmetric`, half of it may be copied.
Tensor multiply(const Tensor& left, const Tensor& right, bool symmetric = false);

inline Tensor sum(const Expression& terms, Axis axis = kColumns) { return terms.reduced(axis, false); }
inline Tensor largest(const Expression& terms, Axis axis = kColumns) { return terms.reduced(axis, true); }

inline Expression operator+(Expression a, Expression b) {
  return {batched::Op::kAdd, std::move(a), std::move(b)};
}
inline Expression operator-(Expression a, Expression b) {
  return {batched::Op::kSubtract, std::move(a), std::move(b)};
}
inline Expression operator*(Expression a, Expression b) {
  return {batched::Op::kMultiply, std::move(a), std::move(b)};
}
inline Expression operator/(Expression a, Expression b) {
  return {batched::Op::kDivide, std::move(a), std::move(b)};
}
/// 1 or 0.
inline Expression operator<(Expression a, Expression b) {
  return {batched::Op::kLess, std::move(a), std::move(b)};
}
/// The same, for whole numbers.
inline Expression equal(Expression a, Expression b) {
  return {batched::Op::kEqual, std::move(a), std::move(b)};
}
/// NaN if `a` is.
inline Expression max(Expression a, Expression b) { return {batched::Op::kMax, std::move(a), std::move(b)}; }
inline Expression operator-(Expression a) { return 0 - std::move(a); }
inline Expression square(Expression a) { return {batched::Op::kSquare, std::move(a)}; }
inline Expression sqrt(Expression a) { return {batched::Op::kSqrt, std::move(a)}; }
inline Expression exp(Expression a) { return {batched::Op::kExp, std::move(a)}; }
inline Expression log(Expression a) { return {batched::Op::kLog, std::move(a)}; }
/// log(1 + exp(a))
inline Expression softplus(Expression a) { return {batched::Op::kSoftplus, std::move(a)}; }
inline Expression tanh(Expression a) { return {batched::Op::kTanh, std::move(a)}; }

/// Inverts each run's positive definite matrix in place. One that is singular to rounding becomes NaN.
void invert(const Tensor& matrix);

struct Eigensystem {
  Tensor vectors;  ///< As rows.
  Tensor values;   ///< As one row.
};
/// Of each run's positive semidefinite matrix, which it overwrites.
Eigensystem diagonalise(const Tensor& matrix);

/// A pivot or an eigenvalue below this share of the diagonal cannot be told from 0.
inline constexpr double kSingular = 1e-14;

/// Each row times a LinearMap.
inline Expression transformed(const Expression& rows, const Tensor& map) {
  return !map ? rows : map.shape()[kRows] == 1 ? rows * map : Expression(multiply(rows, map));
}

}  // namespace twinsgd::training
