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
  /// For transformed().
  static Tensor shared(Operations& operations, const LinearMap& map);

  explicit operator bool() const { return operations_ != nullptr; }
  Operations& operations() const { return *operations_; }
  const Shape& shape() const { return shape_; }
  batched::View view() const;

  Tensor slice(Axis axis, std::size_t first, std::size_t count = 1) const;
  Tensor swapped(Axis a, Axis b) const;
  Tensor transposed() const { return swapped(kRows, kColumns); }
  /// One row as a matrix.
  Tensor with_rows(u32 rows) const;

  void assign(const Expression& formula) const;
  std::vector<double> download() const;

  /// Each run's matrix product.
  friend Tensor multiply(const Tensor& left, const Tensor& right);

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

  /// Over the columns.
  friend Tensor sum(const Expression& terms);

 private:
  friend class Tensor;

  batched::Program program() const;

  std::vector<batched::Program::Instruction> code_;
  std::vector<Tensor> inputs_;
  Shape shape_{{1, 1, 1, 1}};
};

Tensor sum(const Expression& terms);

inline Expression operator+(const Expression& a, const Expression& b) { return {batched::Op::kAdd, a, b}; }
inline Expression operator-(const Expression& a, const Expression& b) {
  return {batched::Op::kSubtract, a, b};
}
inline Expression operator*(const Expression& a, const Expression& b) {
  return {batched::Op::kMultiply, a, b};
}
inline Expression operator/(const Expression& a, const Expression& b) { return {batched::Op::kDivide, a, b}; }
inline Expression operator-(const Expression& a) { return 0 - a; }
/// 1 or 0.
inline Expression operator<(const Expression& a, const Expression& b) { return {batched::Op::kLess, a, b}; }
inline Expression max(const Expression& a, const Expression& b) { return {batched::Op::kMax, a, b}; }
inline Expression sqrt(const Expression& a) { return {batched::Op::kSqrt, a}; }
inline Expression exp(const Expression& a) { return {batched::Op::kExp, a}; }
/// log(1 + exp(a))
inline Expression softplus(const Expression& a) { return {batched::Op::kSoftplus, a}; }
inline Expression tanh(const Expression& a) { return {batched::Op::kTanh, a}; }
inline Expression square(const Expression& a) { return a * a; }

/// Each row times a LinearMap.
inline Expression transformed(const Expression& rows, const Tensor& map) {
  return !map ? rows : map.shape()[kRows] == 1 ? rows * map : Expression(multiply(rows, map));
}

}  // namespace twinsgd::training
