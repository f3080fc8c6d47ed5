// Prints how many times faster each tuned CPU stepper is than the definition, on one core; and what each
// method costs for a gradient, beside plain SGD.
#include <fmt/format.h>

#include <chrono>

#include "engine/backends.hpp"
#include "experiment/sweep.hpp"
#include "kernels/cpu/cpu_device.hpp"
#include "problem/sweep_point.hpp"

namespace twinsgd {
namespace {

double best_seconds(Problem problem, bool tuned, Device& device) {
  problem.tuned = tuned;
  const auto shared = std::make_shared<const Problem>(std::move(problem));
  double best = HUGE_VAL;
  for (int trial = 0; trial < (tuned ? 9 : 1); ++trial) {
    const auto start = std::chrono::steady_clock::now();
    simulate(shared, 32, device);
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

void print_row(const char* model, int d, const char* estimator, const char* optimizer, Device& device) {
  Experiment experiment =
      Experiment::from_text("n = 1024\nsteps = 1024\ncheckpoints = 1\nschedule.eta = 0.05");
  experiment.set("optimizer", optimizer)
      .set("estimator", estimator)
      .set("model.kind", model)
      .set("model.d", std::to_string(d));
  if (model == std::string_view("logistic")) experiment.set("model.data.rows", "2048");
  Inputs inputs;
  Problem problem = *make_point(Sweep(experiment).settings_at(0, inputs), inputs).problem;
  const double defined = best_seconds(problem, false, device);
  fmt::print("| {} | {} | {} | {} |", model, optimizer, d, problem.twins);
  for (const Precision precision : {Precision::kSingle, Precision::kCompensated, Precision::kDouble}) {
    problem.precision = precision;
    fmt::print(" {:.1f}× |", defined / best_seconds(problem, true, device));
  }
  fmt::print("\n");
}

void print_costs(const char* model, Device& device) {
  const auto seconds = [&](const char* optimizer, u64 batch, const char* sampling) {
    Experiment experiment =
        Experiment::from_text("n = 1024\ncheckpoints = 1\nschedule.eta = 0.01\nestimator = 'plain'");
    experiment.set("model", model)
        .set("optimizer", optimizer)
        .set("sampling", sampling)
        .set("precision", "f32");
    experiment.set("batch", std::to_string(batch)).set("steps", std::to_string(16384 / batch));
    Inputs inputs;
    return best_seconds(*make_point(Sweep(experiment).settings_at(0, inputs), inputs).problem, true, device);
  };
  const double plain = seconds("sgd", 1, "with-replacement");
  fmt::print(
      "| `{}` | {:.1f}× | {:.1f}× | {:.1f}× | {:.1f}× |\n", model, seconds("sgd", 1, "reshuffle") / plain,
      seconds("{ momentum = 0.9 }", 1, "with-replacement") / plain,
      seconds("{ momentum = 0.9 }", 32, "reshuffle") / plain, seconds("adam", 1, "with-replacement") / plain);
}

}  // namespace
}  // namespace twinsgd

int main() {  // NOLINT(bugprone-exception-escape)
  const twinsgd::Devices devices = twinsgd::open_cpu_devices(1);
  fmt::print(
      "| Model | Reshuffle | Momentum | Momentum, batch 32, reshuffle | Adam |\n|---|---|---|---|---|\n");
  for (const char* model : {"{ d = 32 }", "{ kind = 'logistic', data = { rows = 2048, d = 32 } }"})
    twinsgd::print_costs(model, *devices[0]);
  fmt::print("\n| Model | Rule | d | Twins | f32 | Compensated | f64 |\n|---|---|---|---|---|---|---|\n");
  for (const char* model : {"quadratic", "logistic"}) {
    for (const int d : {8, 32, 128}) {
      for (const char* estimator : {"plain", "weighted"})
        for (const char* optimizer : {"sgd", "adam"})
          twinsgd::print_row(model, d, estimator, optimizer, *devices[0]);
    }
  }
}
