// Pair-steps a second on one core, at n = 1024. bench/reference_peers.py holds it against the reference
// peers.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "engine/backends.hpp"
#include "experiment/sweep.hpp"
#include "kernels/cpu/cpu_device.hpp"
#include "problem/sweep_point.hpp"

namespace twinsgd {
namespace {

void steps(benchmark::State& state, const char* model, const char* estimator) {
  // The risk is among the metrics, so the base trajectory cannot be left out.
  Experiment experiment = Experiment::from_text(
      "n = 1024\nsteps = 16384\ncheckpoints = 1\nschedule.eta = 0.05\nprecision = 'f32'");
  experiment.set("estimator", estimator).set("model", fmt::format(fmt::runtime(model), state.range(0)));
  Inputs inputs;
  const auto problem = make_point(Sweep(experiment).settings_at(0, inputs), inputs).problem;
  const Devices devices = open_cpu_devices(1);
  simulate(problem, 1, *devices[0]);
  for ([[maybe_unused]] auto iteration : state)
    benchmark::DoNotOptimize(simulate(problem, problem->chunk, *devices[0]));
  state.SetItemsProcessed(state.iterations() *
                          std::int64_t(problem->pair_steps(problem->chunk, problem->steps())));
}

// The parameter's type has moved between versions of the library.
constexpr auto kDimensions = [](auto* family) {
  family->Arg(8)->Arg(32)->Arg(128)->Arg(1024)->Unit(benchmark::kMillisecond);
};

constexpr const char* kLogistic = "{{ kind = 'logistic', data = {{ rows = 2048, d = {} }} }}";
constexpr const char* kQuadratic = "{{ d = {}, H.decay = 1, Sigma = 'H' }}";

BENCHMARK_CAPTURE(steps, logistic_pairs, kLogistic, "plain")->Apply(kDimensions);
BENCHMARK_CAPTURE(steps, logistic_twins, kLogistic, "weighted")->Apply(kDimensions);
BENCHMARK_CAPTURE(steps, quadratic_pairs, kQuadratic, "plain")->Apply(kDimensions);
BENCHMARK_CAPTURE(steps, quadratic_twins, kQuadratic, "weighted")->Apply(kDimensions);

}  // namespace
}  // namespace twinsgd

BENCHMARK_MAIN();
