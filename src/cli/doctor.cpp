// twinsgd doctor

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "engine/backends.hpp"
#include "experiment/sweep.hpp"
#include "kernels/cpu/blas.hpp"
#include "kernels/cpu/cpu_device.hpp"
#include "support/format.hpp"
#include "theory/exact.hpp"
#include "theory/interval.hpp"

namespace twinsgd::cli {
namespace {

constexpr double kMostStandardErrors = 4.5;

constexpr const char* kQuadraticCheck = R"(
n = 16
steps = 40
checkpoints = [1, 7]
metrics = ["stability_H", "stability_I", "excess_risk", "generalization_gap"]
start = [1, -1, 0.5, 0, 2]
preconditioner = "jacobi"
schedule.eta = 0.1
model = { d = 5, H = { decay = 1, rotate = 1 }, Sigma = { decay = 2, rotate = 2 } }
)";

// Each row comes with both labels, so the optimum is 0, and the first step's stability is
// eta^2 tr(PHP Sigma) / 2n.
constexpr const char* kLogisticCheck = R"(
n = 4
steps = 1
metrics = ["stability_H"]
preconditioner = "jacobi"
schedule.eta = 0.1
model = { kind = "logistic", data = { array = "pool" } }
)";

/// The largest distance from an exact value, in standard errors; NaN if a result is not a number.
double worst_deviation(Device& device, const char* text, const char* estimator, const char* precision) {
  Experiment experiment = Experiment::from_text(text);
  experiment.attach("pool", {4, 2, {1, 0.5, 1, 0.5, -0.3, 2, -0.3, 2}}, {"1", "0", "1", "0"});
  experiment.set("estimator", estimator).set("precision", precision);
  Inputs inputs;
  const SweepPoint point = make_point(Sweep(experiment).settings_at(0, inputs), inputs);
  std::vector<double> exact = exact_values(point);
  if (point.problem->pool_rows() > 0) {
    exact[0] = std::pow(point.problem->schedule.at(0), 2) * point.geometry->trace_PMPSigma(0) /
               (2 * point.problem->n);
  }
  const std::vector<Moments> cells = simulate(point.problem, 1024, device);
  double worst = 0;
  for (std::size_t i = 0; i < cells.size() && !std::isnan(worst); ++i) {
    const double deviation = std::abs(cells[i].mean - exact[i]) / standard_error(cells[i]);
    if (!(deviation <= worst)) worst = deviation;
  }
  return worst;
}

bool check_device(const std::string& title, Device& device) {
  double worst = 0;
  for (const char* text : {kQuadraticCheck, kLogisticCheck}) {
    for (const auto& [estimator, precision] : {std::pair("weighted", "f32"), {"plain", "f64"}}) {
      const double deviation = worst_deviation(device, text, estimator, precision);
      if (std::isnan(deviation) || deviation > worst) worst = deviation;
    }
  }
  const bool sound = worst <= kMostStandardErrors;
  print_text("{}: {}, at most {:.1f} standard errors from the exact values\n", title, sound ? "ok" : "FAILED",
             worst);
  return sound;
}

}  // namespace

int doctor_command(const Arguments&) {
  print_text("twinsgd {}, {} cores, OpenBLAS kernels for {}\n", version(), thread_count(0), blas_kernel());
  bool sound = true;
  for (const std::string& target : simd_targets())
    sound &= check_device("cpu " + target, *open_cpu_devices(1, target)[0]);
  if (const auto module = find_cuda_module(); !module.empty())
    print_text("cuda module: {}\n", module.string());
  std::string reason;
  const Devices gpus = open_cuda_devices({}, reason, say);
  if (gpus.empty()) print_text("cuda: not available: {}\n", reason);
  for (const auto& gpu : gpus) sound &= check_device("cuda " + gpu->name(), *gpu);
  if (!sound) say("a back end gives wrong numbers; do not use it, and please report this output");
  return sound ? 0 : 1;
}

}  // namespace twinsgd::cli
