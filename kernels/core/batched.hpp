// Arrays over many runs at once, and the arithmetic on them: maps, sums and products.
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
  kSqrt,
  kExp,
  kSoftplus,
  kTanh
};

TWINSGD_HD bool takes_two(Op op) { return op < Op::kSqrt; }

/// Calls use(f), where f(a, b) is the arithmetic of `op`.
template <class Use>
TWINSGD_HD void with_arithmetic(Op op, Use use) {
  if (op == Op::kAdd) return use([](double a, double b) { return a + b; });
  if (op == Op::kSubtract) return use([](double a, double b) { return a - b; });
  if (op == Op::kMultiply) return use([](double a, double b) { return a * b; });
  if (op == Op::kDivide) return use([](double a, double b) { return a / b; });
  if (op == Op::kMax) return use([](double a, double b) { return a < b ? b : a; });
  if (op == Op::kLess) return use([](double a, double b) { return a < b ? 1.0 : 0.0; });
  if (op == Op::kSqrt) return use([](double a, double) { return root(a); });
  // These clamp their argument, so 0 * a passes on the NaN of a run that has diverged.
  if (op == Op::kExp)
    return use([](double a, double) {
      return exponential(clamp_size(a, 2 * kMarginLimit<double>)).value() + 0 * a;
    });
  if (op == Op::kSoftplus) return use([](double a, double) { return softplus(a) + 0 * a; });
  use([](double a, double) { return tanh_of(a) + 0 * a; });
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
      with_arithmetic(next->op, [&](auto f) { stack[top] = f(stack[top], b); });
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

/// Sums a program over `length` columns.
struct Sum {
  Shape shape;
  Program program;
  View out;
  u32 length;
};

/// A matrix product for each run.
struct Product {
  Shape shape;
  View left, right, out;
  u32 depth;

  TWINSGD_HD void operator()(const Index& i) const {
    const double* a = &left[i.with(kColumns, 0)];
    const double* b = &right[i.with(kRows, 0)];
    double sum = 0;
    for (u64 k = 0; k < depth; ++k) sum += a[k * left.steps[kColumns]] * b[k * right.steps[kRows]];
    out[i] = sum;
  }
};

/// Picks rows of a table by their numbers.
struct Gather {
  Shape shape;
  View table, numbers, out;

  TWINSGD_HD void operator()(const Index& i) const { out[i] = table[i.with(kRows, u32(numbers[i]))]; }
};

}  // namespace twinsgd::batched
