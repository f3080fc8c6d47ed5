// The CPU's constants are fitted to `twinsgd bench`, and the GPU's to instruction counts.
#include "engine/costs.hpp"

#include "problem/sweep_point.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

constexpr std::size_t kMostPointsCosted = 64;

/// What sampling a pool costs, in rows of the whole one; and a pilot, in pairs for each choice that it makes.
constexpr double kUsualSampledRows = 400, kCostOfPilot = 64;

// These are assumed, not measured.
constexpr double kGpuStartSeconds = 0.5;
constexpr double kGpuSecondsPerUpdate = 3e-7;
constexpr double kGpuSecondsToLaunchAnUpdate = 1e-4;     // Of the definition.
constexpr double kInstructionsPerMultiprocessor = 1e11;  // A second: half of the peak.

struct ReplicateCost {
  double cpu_nanoseconds, gpu_instructions;
};

/// `pool_rows` are those that a checkpoint reads.
ReplicateCost replicate_cost(const Settings& settings, double d, double pool_rows, double twins) {
  const Method& method = settings.method;
  const double draws = double(settings.updates_each() * method.batch);
  const double cpu_draws = draws * cost_of_draw(method);
  // A GPU's instructions for the rule, on each coordinate of each trajectory.
  const double rule = (method.is_plain_sgd() ? 0 : method.is_linear() ? 5 : 30) / double(method.batch);
  const bool risk = !std::all_of(settings.metrics.begin(), settings.metrics.end(), needs_twins);
  if (pool_rows > 0) {
    const double losses = risk ? pool_rows * double(settings.checkpoints.size()) : 0;
    return {cpu_draws * (2 + (1 + twins) * (0.9 + 0.075 * d)) + losses * (0.5 + 0.03 * d),
            draws * (150 + (1 + twins) * (40 + (4.7 + rule) * d)) + losses * (60 + 1.2 * d)};
  }
  const double drawn = 0.65 * d * double(std::min(settings.n, settings.steps() * method.batch));
  if (settings.model.kind->tuned != Quadratic{})
    return {drawn + cpu_draws * (1 + twins) * 0.5 * d, draws * (30 + (60 + rule) * (1 + twins)) * d};
  const double base = risk ? double(settings.steps() * method.batch) * d : 0;
  const double on_cpu =
      method.is_linear()
          ? (risk ? drawn : 0) + (method.is_plain_sgd() ? 0.085 : 0.15) * base + draws * (0.5 + 0.08 * twins)
          : drawn + cpu_draws * (1 + twins) * (1 + 0.04 * d);
  if (!method.is_linear()) return {on_cpu, draws * d * (40 + (6 + rule) * (1 + twins))};
  return {on_cpu, (35 + rule) * base +
                      draws * (30 + (method.is_plain_sgd() ? 0.6 : 1.5) * twins * std::max(d, 16.0))};
}

/// The pool's rows, or 0, and d. A synthetic pool is not generated for this.
std::pair<std::size_t, std::size_t> shape_of(const Settings& settings, Inputs& inputs) {
  const DataSpec& data = settings.model.pool.data;
  if (settings.model.kind->has_pool() && !data.is_given()) return {data.synthetic.rows, data.synthetic.d};
  const LoadedModel model = settings.load_model(inputs);
  return {model.rows, model.d};
}

void add_cost_of_definition(Workload& load, const Settings& settings, Inputs& inputs, double weight) {
  const PointKey key = key_of(settings, inputs);
  const auto replicates = double(settings.planned_replicates());
  // A pilot keeps at most half of the twins.
  const double work = weight * replicates * key.cost_each * (tries_twins(settings) ? 0.3 : 1);
  const bool network = settings.steps_as_network();
  load.core_seconds += (network ? 0.1e-9 : 0.5e-9) * work;
  load.chunks += weight * std::ceil(replicates / key.chunk);
  (network ? load.f32_instructions : load.f64_instructions) += (network ? 6 : 30) * work;
  if (!network) load.launch_seconds += weight * double(settings.updates_each()) * kGpuSecondsToLaunchAnUpdate;
}

void add_point_cost(Workload& load, const Settings& settings, Inputs& inputs, double weight) {
  if (!settings.has_tuned_parts()) return add_cost_of_definition(load, settings, inputs, weight);
  const auto [pool_rows, d] = shape_of(settings, inputs);
  const bool samples = may_sample_pool(settings, d, pool_rows);
  const bool controls = may_take_control(settings, d, pool_rows) || tries_twins(settings);
  const double rows_read = samples ? kUsualSampledRows : double(pool_rows);
  // A pilot mostly keeps one twin.
  const int twins = tries_twins(settings) ? 1 : settings.twins_in_use();
  const ReplicateCost cost = replicate_cost(settings, double(d), rows_read, twins);
  if (samples || controls) {
    const double pairs = kCostOfPilot * ((samples ? 1 : 0) + (controls ? 2 : 0));
    load.pilot_seconds +=
        weight * pairs * replicate_cost(settings, double(d), rows_read, 1).cpu_nanoseconds * 1e-9;
    load.pilots += weight;
  }
  const auto replicates = double(settings.planned_replicates());
  const bool wide = settings.precision == Settings::PrecisionChoice::kF64;
  load.core_seconds += weight * replicates * cost.cpu_nanoseconds * (wide ? 2e-9 : 1e-9);
  load.chunks +=
      weight *
      std::ceil(replicates / chunk_for(double(settings.updates_each() * settings.method.batch * (d + 8)) *
                                       (settings.twins_in_use() + 1)));
  (wide ? load.f64_instructions : load.f32_instructions) += weight * replicates * cost.gpu_instructions;
  load.longest_run = std::max(load.longest_run, double(settings.steps() * settings.method.batch));
}

}  // namespace

double cost_of_draw(const Method& method) {
  const double rule = method.is_plain_sgd() ? 0 : method.is_linear() ? 1.5 : 4;
  return 1 + rule / method.batch;
}

double Workload::seconds_on_cpu(int cores) const {
  return core_seconds / std::clamp<double>(chunks, 1, cores) +
         pilot_seconds / std::clamp<double>(pilots, 1, cores);
}

double Workload::seconds_on_gpus(const std::vector<GpuSize>& gpus, int cores) const {
  double f32_rate = 0;
  double f64_rate = 0;
  for (const GpuSize& gpu : gpus) {
    f32_rate += kInstructionsPerMultiprocessor * gpu.multiprocessors;
    f64_rate += kInstructionsPerMultiprocessor * gpu.multiprocessors / gpu.f64_slowdown;
  }
  return kGpuStartSeconds + std::max({f32_instructions / f32_rate + f64_instructions / f64_rate,
                                      longest_run * kGpuSecondsPerUpdate, launch_seconds,
                                      pilot_seconds / std::clamp<double>(pilots, 1, cores)});
}

Workload workload_of(const Sweep& sweep, Inputs& inputs) {
  Workload load;
  const std::size_t count = std::min(sweep.size(), kMostPointsCosted);
  for (std::size_t i = 0; i < count; ++i) {
    // Evenly spaced points could all have the same value of one key.
    const std::size_t point = count == sweep.size() ? i : scramble(i) % sweep.size();
    try {
      add_point_cost(load, sweep.settings_at(point, inputs), inputs, double(sweep.size()) / double(count));
    } catch (const InputError&) {
      continue;  // An invalid point costs nothing.
    }
  }
  return load;
}

}  // namespace twinsgd
