// Arrays over many runs at once, and the arithmetic on them: maps, sums, products and factorisations.
#pragma once

#include <cstddef>

#include "kernels/core/math.hpp"

namespace twinsgd::batched {

/// Every array has these axes. Run 0 of a replicate is its base, and the others are its twins.
enum Axis { kReplicates, kRuns, kRows, kColumns, kAxes };

/// A place in an array; or its shape, which is the place after the last along each axis.
struct Index {
  u32 at[kAxes];

  TWINSGD_HD u32 operator[](int axis) const { return at[axis]; }
  TWINSGD_HD std::size_t count() const { return std::size_t(at[0]) * at[1] * at[2] * at[3]; }
  /// Of a shape: the place of its i-th number.
  TWINSGD_HD Index place(std::size_t i) const {
    const std::size_t row = i / at[kColumns];
    const auto run = u32(row / at[kRows]);
    return {{run / at[kRuns], run % at[kRuns], u32(row - std::size_t(run) * at[kRows]),
             u32(i - row * at[kColumns])}};
  }
  /// Moves on by some columns, at most to the start of the next row.
  void advance(const Index& shape, u32 columns) {
    at[kColumns] += columns;
    for (int axis = kColumns; axis > 0 && at[axis] == shape[axis]; --axis) {
      at[axis] = 0;
      ++at[axis - 1];
    }
  }
  TWINSGD_HD Index with(Axis axis, u32 value) const {
    Index other = *this;
    other.at[axis] = value;
    return other;
  }
};
using Shape = Index;

/// A step of 0 repeats the numbers along that axis.
struct View {
  double* data;
  u32 steps[kAxes];

  TWINSGD_HD double& operator[](const Index& i) const {
    return data[u64(i[0]) * steps[0] + u64(i[1]) * steps[1] + u64(i[2]) * steps[2] + u64(i[3]) * steps[3]];
  }
};

enum class Op {
  kInput,
  kConstant,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMax,
  kLess,
  kEqual,
  kSquare,
  kSqrt,
  kExp,
  kLog,
  kSoftplus,
  kTanh,
  kOps
};

TWINSGD_HD constexpr bool takes_two(Op op) { return op < Op::kSquare; }

template <Op Which, class V>
TWINSGD_HD V arithmetic(const V& a, const V& b) {
  const V zero = constant<V>(0);
  if constexpr (Which == Op::kAdd) return a + b;
  if constexpr (Which == Op::kSubtract) return a - b;
  if constexpr (Which == Op::kMultiply) return a * b;
  if constexpr (Which == Op::kDivide) return divide(a, b);
  if constexpr (Which == Op::kMax) return pick(a < b, b, a);
  if constexpr (Which == Op::kLess) return pick(a < b, constant<V>(1), zero);
  if constexpr (Which == Op::kEqual) return pick(abs_of(a - b) < constant<V>(0.5), constant<V>(1), zero);
  if constexpr (Which == Op::kSquare) return a * a;
  if constexpr (Which == Op::kSqrt) return root(a);
  // These would lose the NaN of a run that has diverged, which zero * a passes on.
  if constexpr (Which == Op::kExp) return exponential(clamp_size(a, 2 * kMarginLimit<V>)).value() + zero * a;
  if constexpr (Which == Op::kLog) return logarithm(a) + zero * a;
  if constexpr (Which == Op::kSoftplus) return softplus(a) + zero * a;
  if constexpr (Which == Op::kTanh) return tanh_of(a) + zero * a;
  return a;
}

template <int First = int(Op::kAdd)>
TWINSGD_HD double arithmetic_of(Op op, double a, double b) {
  if (int(op) == First) return arithmetic<static_cast<Op>(First)>(a, b);
  if constexpr (First + 1 < int(Op::kOps)) return arithmetic_of<First + 1>(op, a, b);
  return a;
}

/// A formula of some arrays' numbers at one place, in postfix order. It is data, so that a new formula needs
/// no new kernel.
struct Program {
  static constexpr int kLongest = 23, kDeepest = (kLongest + 1) / 2;

  struct Instruction {
    Op op;
    double constant;
    View input;
  } code[kLongest];
  int length;

  TWINSGD_HD double operator()(const Index& i) const {
    double stack[kDeepest] = {};
    int top = -1;
    for (const Instruction* next = code; next < code + length; ++next) {
      if (next->op <= Op::kConstant) {
        stack[++top] = next->op == Op::kInput ? next->input[i] : next->constant;
        continue;
      }
      const double b = stack[top];
      top -= takes_two(next->op) ? 1 : 0;
      stack[top] = arithmetic_of(next->op, stack[top], b);
    }
    return stack[0];
  }
};

// An operation is done once for each place of its `shape`. Each sum has an order that depends only on its
// length, so a replicate's bits do not depend on which others are with it.

struct Map {
  Shape shape;
  Program program;
  View out;

  TWINSGD_HD void operator()(const Index& i) const { out[i] = program(i); }
};

/// The sum of a program's values along an axis, or the largest of them.
struct Reduce {
  Shape shape;
  Program program;
  View out;
  Axis axis;  ///< The rows or the columns.
  u32 length;
  bool largest;
};

/// A matrix product for each run.
struct Product {
  Shape shape;
  View left, right, out;
  u32 depth;
  bool shares_right;  ///< Among all replicates, however many the job has.
  bool symmetric;
};

/// Inverts each run's positive definite matrix in place. Where a pivot is not above its column of
/// `least_pivots`, the result is NaN.
struct Invert {
  Shape shape;
  View matrix, least_pivots;
};

/// The eigenvectors of each run's positive semidefinite matrix, as rows, and their eigenvalues. It overwrites
/// the matrix.
struct Diagonalise {
  Shape shape;
  View matrix, vectors, values;
};

/// Counts from `first` along the rows or the columns.
struct Count {
  Shape shape;
  View out;
  double first;

  TWINSGD_HD void operator()(const Index& i) const { out[i] = first + i[kRows] + i[kColumns]; }
};

/// Picks rows of a table by their numbers.
struct Gather {
  Shape shape;
  View table, numbers, out;

  TWINSGD_HD void operator()(const Index& i) const { out[i] = table[i.with(kRows, u32(numbers[i]))]; }
};

}  // namespace twinsgd::batched
