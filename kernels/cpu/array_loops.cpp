// Runs a program on a strip of numbers at a time, so that each of its instructions is one vector loop.
#include "kernels/cpu/array_loops.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "kernels/cpu/array_products.hpp"
#include "kernels/cpu/array_steps.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE::arrays {
namespace {

using batched::Op, batched::Program;

constexpr size_t kStrip = 256;

/// A strip of numbers; or one vector of a constant, if `mask` is 0.
struct Operand {
  const double* numbers;
  size_t mask;
};

template <Op Which>
void apply(Operand a, Operand b, double* out, size_t count) {
#pragma GCC unroll 2
  for (size_t j = 0; j < count; j += kLanes)
    batched::arithmetic<Which>(V::load(a.numbers + (j & a.mask)), V::load(b.numbers + (j & b.mask)))
        .store(out + j);
}

template <size_t... Ops>
constexpr auto loops_of(std::index_sequence<Ops...>) {
  return std::array{&apply<Op(Ops)>...};
}
constexpr auto kLoops = loops_of(std::make_index_sequence<size_t(Op::kOps)>());

/// For how many places at a time the view's numbers lie `step` apart, where that is 0 or 1.
size_t span_of(const View& view, const Shape& shape, size_t step) {
  size_t span = 1;
  for (int axis = kColumns; axis >= 0 && (shape[axis] == 1 || view.steps[axis] == span * step); --axis)
    span *= shape[axis];
  return span;
}

/// Calls f(place, how many came before it, length) for each stretch of one row among `count` numbers from
/// `i`.
template <class F>
HWY_INLINE void for_stretches(const Shape& shape, Index i, size_t count, F f) {
  for (u32 done = 0, length = 0; done < count; done += length, i.advance(shape, length))
    f(i, done, length = std::min<u32>(shape[kColumns] - i[kColumns], count - done));
}

class Evaluator {
 public:
  Evaluator(const Program& program, const Shape& shape) : code_(program.code, program.length), shape_(shape) {
    for (size_t n = 0; n < code_.size(); ++n) {
      if (code_[n].op == Op::kInput)
        spans_[n] = {span_of(code_[n].input, shape, 0), span_of(code_[n].input, shape, 1)};
      if (code_[n].op == Op::kConstant) V(code_[n].constant).store(constants_[n]);
    }
  }

  /// The values of `count` places from the one numbered `first`. If `out` is given, whole vectors may go
  /// there.
  const double* operator()(size_t first, size_t count, double* out = nullptr) {
    const Index start = shape_.place(first);
    Operand stack[Program::kDeepest];
    int top = -1;
    for (size_t n = 0; n < code_.size(); ++n) {
      const Op op = code_[n].op;
      if (op == Op::kConstant) {
        stack[++top] = {constants_[n], 0};
      } else if (op == Op::kInput) {
        ++top;
        stack[top] = read(n, first, start, count, strips_[top]);
      } else {
        const Operand b = stack[top];
        top -= takes_two(op) ? 1 : 0;
        double* to = out != nullptr && n + 1 == code_.size() ? out : strips_[top];
        kLoops[size_t(op)](stack[top], b, to, count);
        stack[top] = {to, ~size_t(0)};
      }
    }
    if (stack[0].mask == 0) std::fill_n(strips_[0], count, stack[0].numbers[0]);
    return stack[0].mask == 0 ? strips_[0] : stack[0].numbers;
  }

 private:
  Operand read(size_t n, size_t first, const Index& start, size_t count, double* strip) {
    const View& input = code_[n].input;
    const auto lies_within = [&](size_t span) { return span >= count && first % span + count <= span; };
    if (lies_within(spans_[n][0])) {
      V(input[start]).store(constants_[n]);
      return {constants_[n], 0};
    }
    // The last vector must not be read past the array's end.
    if (count % kLanes == 0 && lies_within(spans_[n][1])) return {&input[start], ~size_t(0)};
    const size_t step = input.steps[kColumns];
    for_stretches(shape_, start, count, [&](const Index& i, u32 done, u32 length) HWY_ATTR {
      const double* from = &input[i];
      double* to = strip + done;
      size_t j = 0;
      for (; step == 0 && j < length; j += kLanes) V(*from).store(to + j);
      for (; step == 1 && j + kLanes <= length; j += kLanes) V::load(from + j).store(to + j);
      for (; j < length; ++j) to[j] = from[j * step];
    });
    V(0).store(strip + count);
    return {strip, ~size_t(0)};
  }

  std::span<const Program::Instruction> code_;
  const Shape shape_;
  std::array<size_t, 2> spans_[Program::kLongest];  ///< Of each input, by step.
  double constants_[Program::kLongest][kLanes];
  alignas(64) double strips_[Program::kDeepest][kStrip + kLanes];
};

/// Joins neighbouring axes wherever every array allows it, so that rows are long.
void join_axes(batched::Map& map) {
  View* views[Program::kLongest + 1] = {&map.out};
  size_t count = 1;
  for (Program::Instruction& next : std::span(map.program.code, map.program.length)) {
    if (next.op == Op::kInput) views[count++] = &next.input;
  }
  for (int axis = kRows, inner = kColumns; axis >= 0; --axis) {
    const u32 length = std::exchange(map.shape.at[axis], 1);
    if (length == 1) continue;
    const u64 joined = map.shape[inner];
    const auto follows = [&](const View* view) { return view->steps[axis] == view->steps[inner] * joined; };
    if (joined > 1 && (joined * length >> 32 != 0 || !std::all_of(views, views + count, follows))) --inner;
    for (size_t n = 0; map.shape[inner] == 1 && n < count; ++n)
      views[n]->steps[inner] = views[n]->steps[axis];
    map.shape.at[inner] *= length;
  }
}

void run_map(const batched::Map& given) {
  batched::Map map = given;
  join_axes(map);
  Evaluator evaluate(map.program, map.shape);
  const bool contiguous = span_of(map.out, map.shape, 1) == map.shape.count();
  for (size_t first = 0; first < map.shape.count(); first += kStrip) {
    const size_t count = std::min(kStrip, map.shape.count() - first);
    double* direct = contiguous && count % kLanes == 0 ? map.out.data + first : nullptr;
    const double* values = evaluate(first, count, direct);
    if (values == direct) continue;
    for_stretches(map.shape, map.shape.place(first), count,
                  [&](const Index& i, u32 done, u32 length) HWY_ATTR {
                    double* to = &map.out[i];
                    const size_t step = map.out.steps[kColumns];
                    size_t j = 0;
                    for (; step == 1 && j + kLanes <= length; j += kLanes)
                      V::load(values + done + j).store(to + j);
                    for (; j < length; ++j) to[j * step] = values[done + j];
                  });
  }
}

template <Op Which>
void reduce_stretch(const batched::Reduce& reduce, const Index& i, const double* values, size_t length) {
  double* out = &reduce.out[i];
  size_t j = 0;
  if (reduce.axis == kRows) {
    for (; i[kRows] == 0 && j < length; ++j) out[j] = values[j];
    for (; j + kLanes <= length; j += kLanes)
      batched::arithmetic<Which>(V::load(out + j), V::load(values + j)).store(out + j);
    for (; j < length; ++j) out[j] = batched::arithmetic<Which>(out[j], values[j]);
    return;
  }
  V part(0);
  for (; Which == Op::kAdd && j + kLanes <= length; j += kLanes) part = part + V::load(values + j);
  double total = j > 0 ? part.total() : values[j++];
  for (; j < length; ++j) total = batched::arithmetic<Which>(total, values[j]);
  *out = i[kColumns] == 0 ? total : batched::arithmetic<Which>(*out, total);
}

void run_reduce(const batched::Reduce& reduce) {
  const Shape shape = reduce.shape.with(reduce.axis, reduce.length);
  const size_t columns = shape[kColumns];
  Evaluator evaluate(reduce.program, shape);
  // A strip holds whole rows or part of one, so the order of a row's sum does not depend on the rows before
  // it.
  for (size_t first = 0, count = 0; first < shape.count(); first += count) {
    count = columns <= kStrip ? std::min(kStrip / columns * columns, shape.count() - first)
                              : std::min(kStrip, columns - first % columns);
    const double* values = evaluate(first, count);
    for_stretches(shape, shape.place(first), count, [&](const Index& i, u32 done, u32 length) HWY_ATTR {
      (reduce.largest ? reduce_stretch<Op::kMax> : reduce_stretch<Op::kAdd>)(reduce, i, values + done,
                                                                             length);
    });
  }
}

/// The table's rows have no gaps.
void run_gather(const batched::Gather& gather) {
  constexpr u32 kAhead = 4;
  const size_t rows = gather.shape[kRows], columns = gather.shape[kColumns];
  const size_t number_step = gather.numbers.steps[kRows], row_step = gather.table.steps[kRows];
  const Shape runs = gather.shape.with(kRows, 1).with(kColumns, 1);
  double* out = gather.out.data;
  Index i{};
  for (size_t left = runs.count(); left > 0; --left, i.advance(runs, 1)) {
    const double *table = &gather.table[i], *numbers = &gather.numbers[i];
    const auto row_of = [&](size_t n) { return table + std::ptrdiff_t(numbers[n * number_step]) * row_step; };
    if (columns == 1) {
      for (size_t n = 0; n < rows; ++n) *out++ = *row_of(n);
      continue;
    }
    for (size_t n = 0; n < rows; ++n, out += columns) {
      const double* row = row_of(n);
      if (columns < kLanes) {
        for (size_t j = 0; j < columns; ++j) out[j] = row[j];
        continue;
      }
      const double* later = row_of(std::min(n + kAhead, rows - 1));
      for (size_t j = 0; j + kLanes < columns; j += kLanes) {
        __builtin_prefetch(later + j);
        V::load(row + j).store(out + j);
      }
      V::load(row + columns - kLanes).store(out + columns - kLanes);
    }
  }
}

}  // namespace
}  // namespace twinsgd::HWY_NAMESPACE::arrays
HWY_AFTER_NAMESPACE();

twinsgd::ArrayLoops twinsgd::TWINSGD_LOOPS_ENTRY() {
  return {&HWY_NAMESPACE::arrays::run_map,          &HWY_NAMESPACE::arrays::run_reduce,
          &HWY_NAMESPACE::arrays::run_product,      &HWY_NAMESPACE::arrays::run_gather,
          &HWY_NAMESPACE::arrays::invert_by_sweeps, &HWY_NAMESPACE::draw_in_bulk,
          &HWY_NAMESPACE::pass_through_networks};
}
