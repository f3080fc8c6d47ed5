// Runs a job on one core: draws each block, steps through it, and measures at the checkpoints.
#include "kernels/cpu/common.hpp"

#include "kernels/cpu/block_sampler.hpp"
#include "kernels/cpu/evaluator.hpp"
#include "kernels/cpu/linear_controls.hpp"
#include "kernels/cpu/steppers/steppers.hpp"
#ifndef TWINSGD_NARROW
#include "kernels/cpu/ceilings.hpp"
#endif

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {
namespace {

/// The narrow target is never given f64, and is not compiled for it.
using Double = std::conditional_t<kNarrow, float, double>;

/// Fills in a row of cells for each replicate; false if it was stopped first.
template <class Real>
bool find_values(const Job& job, const void* laid_out, JobSignals& signals, double* values,
                 double* corrections) {
  const Problem& problem = *job.problem;
  const auto& tables = *static_cast<const Tables<Real>*>(laid_out);
  const StepperEntry<Real> entry = stepper_for<Real>(problem);
  TWINSGD_EXPECT(entry.accepts(problem));
  Ensemble<Real> ensemble(problem, tables, entry.shape(problem, tables.stride, job.count));
  BlockSampler<Real> sampler(ensemble);
  if (signals.stop) return false;
  const std::unique_ptr<Stepper> stepper = entry.make(ensemble);
  Evaluator<Real> evaluator(ensemble);
  std::optional<LinearControls<Real>> controls;
  if (problem.linear_control) controls.emplace(ensemble);
  const u64 batch = problem.method.batch;
  const u64 block = block_length(problem);

  for (u64 done = 0; done < job.count; done += ensemble.size) {
    const int live = int(std::min<u64>(ensemble.size, job.count - done));
    ensemble.restart(job.first + done);
    sampler.restart(job.first + done, live, signals);
    if (signals.stop) return false;
    stepper->restart();
    if (controls) controls->restart();
    evaluator.restart(job.first + done, live, values + done * problem.cells(), signals);
    u64 draws = 0;
    u64 reported = 0;
    for (size_t checkpoint = 0; checkpoint < problem.checkpoints.size(); ++checkpoint) {
      for (const u64 end = problem.checkpoints[checkpoint] * batch; draws < end;) {
        if (signals.stop.load(std::memory_order_relaxed)) return false;
        sampler.prepare(draws, int(std::min(block - draws % block, end - draws)));
        stepper->advance();
        if (controls) controls->advance();
        draws += ensemble.block_draws;
        if (draws - reported >= 64 * block || draws == problem.draws()) {
          signals.pair_steps += problem.pair_steps(live, draws / batch - reported / batch);
          reported = draws;
          if (signals.asks_to_stop) stop_if_asked();
        }
      }
      stepper->publish();
      evaluator.evaluate(int(checkpoint));
      if (controls) controls->measure(live, int(checkpoint), corrections + done * problem.cells());
    }
    evaluator.finish();
  }
  return true;
}

bool simulate(Job& job, const void* tables, JobSignals& signals) {
  const Problem& problem = *job.problem;
  const size_t cells = problem.cells();
  std::vector<double> values(job.count * cells);
  std::vector<double> corrections(problem.linear_control ? values.size() : 0);
  auto find = find_values<float>;
  if (problem.precision == Precision::kDouble) find = find_values<Double>;
  if (!find(job, tables, signals, values.data(), corrections.data())) return false;

  if (job.reducer == Job::kValues) {
    job.values = std::move(values);
    job.corrections = std::move(corrections);
    return true;
  }
  const Observations all{values.data(), corrections.empty() ? nullptr : corrections.data(), job.count, cells};
  if (job.reducer == Job::kHistogram) {
    job.bins = bins_of(all, job.shifts);
    return true;
  }
  job.moments.resize(ceil_div<u64>(job.count, problem.chunk) * cells);
  for (size_t i = 0; i < job.moments.size(); ++i) job.moments[i] = problem.summarize(all, i);
  job.merge_chunks();
  return true;
}

std::shared_ptr<const void> lay_out(const Space& space, bool double_precision) {
  if (double_precision) return std::make_shared<Tables<Double>>(space);
  return std::make_shared<Tables<float>>(space);
}

}  // namespace
}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#ifdef TWINSGD_NARROW
twinsgd::SimdTarget twinsgd::narrow_target() {
  return {&HWY_NAMESPACE::lay_out, &HWY_NAMESPACE::simulate, nullptr};
}

bool twinsgd::narrow_target_accepts(const Problem& problem) {
  return problem.precision == Precision::kSingle && HWY_NAMESPACE::pool_sgd_stepper<float>().accepts(problem);
}
#else
twinsgd::SimdTarget twinsgd::TWINSGD_SIMD_ENTRY() {
  return {&HWY_NAMESPACE::lay_out, &HWY_NAMESPACE::simulate, &HWY_NAMESPACE::measure_ceilings};
}
#endif
