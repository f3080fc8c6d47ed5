#include <cstring>
#include "kernels/cpu/blas.hpp"
#include "kernels/cpu/interruption.hpp"
#include "kernels/cpu/target.hpp"

namespace twinsgd {
namespace {

using namespace batched;

/// A program is run on this many numbers at a time, so that each instruction is a loop that vectorises.
constexpr std::size_t kStrip = 256;

void advance(Index& i, const Shape& shape, u32 columns) {
  i.at[kColumns] += columns;
  for (int axis = kColumns; axis > 0 && i[axis] == shape[axis]; --axis) {
    i.at[axis] = 0;
    ++i.at[axis - 1];
  }
}

/// Calls f(place, how many came before it, length) for each stretch of one row among `count` numbers from
/// `first`.
template <class F>
void for_stretches(const Shape& shape, std::size_t first, std::size_t count, F f) {
  Index i = shape.place(first);
  for (u32 done = 0, length = 0; done < count; done += length, advance(i, shape, length))
    f(i, done, length = std::min<u32>(shape[kColumns] - i[kColumns], count - done));
}

/// Calls take(place, values, length) for every stretch of the program's values, in order.
template <class Take>
void evaluate(const Program& program, const Shape& shape, Take take) {
  double stack[Program::kDeepest][kStrip];
  for (std::size_t first = 0; first < shape.count(); first += kStrip) {
    const std::size_t count = std::min(kStrip, shape.count() - first);
    int top = -1;
    for (const Program::Instruction& next : std::span(program.code, program.length)) {
      const double* b = stack[std::max(top, 0)];
      double* a = stack[top += next.op <= Op::kConstant ? 1 : takes_two(next.op) ? -1 : 0];
      if (next.op == Op::kConstant) {
        std::fill_n(a, count, next.constant);
      } else if (next.op == Op::kInput) {
        for_stretches(shape, first, count, [&](const Index& i, u32 done, u32 length) {
          const double* from = &next.input[i];
          for (u64 j = 0; j < length; ++j) a[done + j] = from[j * next.input.steps[kColumns]];
        });
      } else {
        with_arithmetic(next.op, [&](auto f) {

#pragma omp simd
          for (std::size_t j = 0; j < count; ++j) a[j] = f(a[j], b[j]);
        });
      }
    }
    for_stretches(shape, first, count,
                  [&](const Index& i, u32 done, u32 length) { take(i, stack[0] + done, length); });
  }
}

void execute(const Map& map) {
  evaluate(map.program, map.shape, [&](const Index& i, const double* values, u32 length) {
    double* to = &map.out[i];
    for (u64 j = 0; j < length; ++j) to[j * map.out.steps[kColumns]] = values[j];
  });
}

void execute(const Sum& sum) {
  evaluate(sum.program, sum.shape.with(kColumns, sum.length),
           [&](const Index& i, const double* values, u32 length) {
             sum.out[i] = std::accumulate(values, values + length, i[kColumns] == 0 ? 0 : sum.out[i]);
           });
}

void execute(const MatrixProduct<double>& product) { multiply(product); }

template <class AtEachPlace>
void execute(const AtEachPlace& operation) {
  Index i{};
  for (std::size_t left = operation.shape.count(); left > 0; --left, advance(i, operation.shape, 1))
    operation(i);
}

class CpuOperations : public Operations {
 public:
  explicit CpuOperations(JobSignals& signals) : signals_(signals) {}

  void run(const Operation& operation) override {
    if (signals_.stop) throw Interrupted();
    std::visit([](const auto& chosen) { execute(chosen); }, operation);
  }
  std::shared_ptr<const void> share(std::shared_ptr<const void> on_host, std::size_t) override {
    return on_host;
  }
  void download(void* on_host, const void* from, std::size_t bytes) override {
    std::memcpy(on_host, from, bytes);
  }
  u32 product_tile(std::size_t, std::size_t) const override { return 16; }
  void report_progress(u64 pair_steps) override { signals_.pair_steps += pair_steps; }

 private:
  void* new_memory(std::size_t bytes) override { return memory_.emplace_back(bytes).data(); }

  JobSignals& signals_;
  std::vector<Buffer<char>> memory_;
};

}  // namespace

bool run_definition_on_cpu(Job& job, JobSignals& signals) try {
  CpuOperations operations(signals);
  job.problem->definition->run(job, operations);
  return true;
} catch (const Interrupted&) {
  return false;
}

}  // namespace twinsgd
