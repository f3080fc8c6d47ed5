// Runs a job on one core. Compiled once for each instruction set: see pack.hpp.
#include <bit>
#include <chrono>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

// Everything that the instruction sets share comes before the first header that picks one.
#include "kernels/core/sample_fit.hpp"
#include "kernels/cpu/interruption.hpp"
#include "kernels/cpu/target.hpp"

#include "kernels/cpu/ceilings.hpp"
#include "kernels/cpu/eigensolver.hpp"
#include "kernels/cpu/evaluator.hpp"
#include "kernels/cpu/linear_stepper.hpp"
#include "kernels/cpu/stepper.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {
namespace {

template <class Model, class Update, class Mover>
bool simulate_with(Job& job, const Tables<typename Update::Real>& tables, Control& control) {
  using Real = typename Update::Real;
  const Problem& problem = *job.problem;
  const int size = Mover::batch_size(problem, tables.stride, job.count);
  Batch<Real> batch(problem, tables, size, Mover::layout(problem, tables.stride, size));
  Feeder<Model, Real> feeder(batch);
  Mover mover(batch);
  Evaluator<Model, Update> evaluator(batch, feeder);
  const size_t cells = problem.cells();
  std::vector<double> values(job.count * cells);

  for (u64 done = 0; done < job.count; done += batch.size) {
    const int live = int(std::min<u64>(batch.size, job.count - done));
    batch.restart(job.first + done);
    feeder.restart(job.first + done, control);
    mover.restart();
    evaluator.restart(live, &values[done * cells], control);
    u64 k = 0;
    u64 reported = 0;
    for (size_t checkpoint = 0; checkpoint < problem.checkpoints.size(); ++checkpoint) {
      while (k < problem.checkpoints[checkpoint]) {
        if (control.stop.load(std::memory_order_relaxed)) return false;
        const int steps = int(std::min<u64>(kBlock - k % kBlock, problem.checkpoints[checkpoint] - k));
        feeder.prepare(k, steps);
        mover.advance();
        k += steps;
        if (k - reported >= 64 * kBlock || k == problem.steps()) {
          control.pair_steps += problem.pair_steps(live, k - reported);
          reported = k;
        }
      }
      mover.publish();
      evaluator.evaluate(int(checkpoint));
    }
    evaluator.finish();
  }

  job.moments.clear();
  for (u64 done = 0; done < job.count; done += problem.chunk) {
    const int count = int(std::min<u64>(problem.chunk, job.count - done));
    for (size_t cell = 0; cell < cells; ++cell)
      job.moments.push_back(summarize(&values[done * cells + cell], count / problem.group, cells,
                                      problem.group, problem.divergence_limit));
  }
  return true;
}

template <class Model, class Update>
bool simulate_model(Job& job, const void* laid_out, Control& control) {
  const auto& tables = *static_cast<const Tables<typename Update::Real>*>(laid_out);
  if constexpr (Model::kLinear) {
    return simulate_with<Model, Update, LinearStepper<Model, Update>>(job, tables, control);
  } else if (job.problem->twins == 1) {
    return simulate_with<Model, Update, Stepper<Model, Update, false>>(job, tables, control);
  } else {
    return simulate_with<Model, Update, Stepper<Model, Update, true>>(job, tables, control);
  }
}

bool simulate(Job& job, const void* tables, Control& control) {
  bool finished = false;
  with_model(job.problem->space->model, [&]<class Model>(Model) {
    with_update(job.problem->precision, [&]<class Update>(Update) {
      if constexpr (Model::kPool || !kNarrow) finished = simulate_model<Model, Update>(job, tables, control);
    });
  });
  return finished;
}

std::shared_ptr<const void> lay_out(const Space& space, bool double_precision) {
  if (double_precision) return std::make_shared<Tables<double>>(space);
  return std::make_shared<Tables<float>>(space);
}

}  // namespace
}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

twinsgd::SimdTarget twinsgd::TWINSGD_SIMD_ENTRY() {
  return {&HWY_NAMESPACE::lay_out, &HWY_NAMESPACE::simulate, &HWY_NAMESPACE::multiply,
          &HWY_NAMESPACE::diagonalise, &HWY_NAMESPACE::measure_ceilings};
}
