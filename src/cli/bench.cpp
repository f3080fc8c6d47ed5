// twinsgd bench

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "engine/scheduler.hpp"
#include "support/format.hpp"

namespace twinsgd::cli {
namespace {

constexpr double kLeastSeconds = 0.15;

struct Ceiling {
  double rate;
  const char* binds;
};

SweepPoint bench_point(std::string_view model, int d, const char* precision, const char* estimator,
                       Inputs& inputs) {
  Experiment experiment =
      Experiment::from_text("n = 1024\nsteps = 16384\ncheckpoints = 1\nschedule.eta = 0.05\n");
  experiment.set("precision", precision).set("estimator", estimator);
  experiment.set("model", model == "logistic"
                              ? formatted("{{ kind = 'logistic', data = {{ rows = 2048, d = {} }} }}", d)
                              : formatted("{{ d = {}, H = {{ decay = 1 }}, Sigma = 'H' }}", d));
  return make_point(Sweep(experiment).settings_at(0, inputs), inputs);
}

double pair_step_rate(const std::shared_ptr<const Problem>& problem, Device& device) {
  simulate(problem, 1, device);  // Lays out the pool.
  for (u64 replicates = device.capacity(*problem);; replicates *= 2) {
    const auto start = Clock::now();
    simulate(problem, replicates, device);
    const double seconds = seconds_since(start);
    if (seconds >= kLeastSeconds) return double(problem->pair_steps(replicates, problem->steps())) / seconds;
  }
}

/// The rate if one resource alone were used, at its measured peak. docs/performance.md gives the counts.
Ceiling ceiling_of(const Problem& problem, Device& device, bool gpu) {
  const double d = problem.space->d;
  const double twins = problem.twins;
  const bool pool = problem.pool_rows() > 0, f64 = problem.precision == Precision::kDouble;
  const double bytes = d * (f64 ? 8 : 4);
  const Ceilings peak =
      device.measure_ceilings(std::size_t(bytes * (pool ? problem.pool_rows() : problem.n)));
  const double multiply_adds = pool ? 3 * d * (1 + twins) : 2 * d;
  const double normals = pool ? 0 : gpu ? d : d * problem.n / double(problem.steps());
  const std::array<Ceiling, 3> ceilings = {
      {{twins * (f64 ? peak.f64_multiply_adds : peak.f32_multiply_adds) / multiply_adds, "arithmetic"},
       {twins / (1 / peak.random_words + normals / peak.normals), "random numbers"},
       {gpu && !pool ? HUGE_VAL : twins * peak.bytes / bytes, "memory"}}};
  return std::ranges::min(ceilings, {}, &Ceiling::rate);
}

}  // namespace

int bench_command(const Arguments& arguments) {
  RunOptions options;
  options.backend = backend_named(arguments.backend);
  options.devices = arguments.devices;
  options.threads = 1;
  options.on_message = say;
  const OpenBackend backend = open_backend(options);
  Device& device = *backend.devices[0];
  const bool gpu = backend.kind == "cuda";
  if (device.name().starts_with("emulated"))
    throw InputError("a simulated GPU says nothing of speed; use a GPU, or --backend cpu");

  Inputs inputs;
  std::vector<std::string> records;
  Rows table = {{"model", "d", "precision", "pairs", "million pair-steps/s", "of ceiling", "ceiling"}};
  for (const char* model : {"quadratic", "logistic"}) {
    for (const int d : {8, 32, 128, 1024}) {
      for (const auto& [precision, estimator] :
           {std::pair("f32", "plain"), {"f32", "weighted"}, {"f64", "plain"}, {"f64", "weighted"}}) {
        const SweepPoint point = bench_point(model, d, precision, estimator, inputs);
        const double rate = pair_step_rate(point.problem, device);
        const Ceiling ceiling = ceiling_of(*point.problem, device, gpu);
        const int twins = point.problem->twins;
        table.push_back({model, std::to_string(d), precision,
                         twins == 1 ? "independent" : formatted("{} shared twins", twins), brief(rate / 1e6),
                         formatted("{:.0f}%", 100 * rate / ceiling.rate), ceiling.binds});
        records.push_back(formatted(
            R"(  {{"model": "{}", "d": {}, "precision": "{}", "estimator": "{}", "twins": {}, )"
            R"("pair_steps_per_second": {}, "ceiling": {}, "share": {}, "binds": "{}"}})",
            model, d, precision, estimator, twins, rate, ceiling.rate, rate / ceiling.rate, ceiling.binds));
      }
    }
  }
  if (arguments.json) {
    print_text("{{\"backend\": \"{}\", \"device\": \"{}\", \"cases\": [\n{}\n]}}\n", backend.kind,
               device.name(), joined(records, ",\n"));
  } else {
    print_text("one {} ({}), n = 1024, 16384 steps\n", gpu ? "GPU" : "core", device.name());
    print_table(table);
  }
  return 0;
}

}  // namespace twinsgd::cli
