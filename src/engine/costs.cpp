// The CPU's constants are fitted to `twinsgd bench`, and the GPU's to instruction counts.
#include "engine/costs.hpp"

#include "problem/sweep_point.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

constexpr std::size_t kMostPointsCosted = 64;

// These three are assumed, not measured.
constexpr double kGpuStartSeconds = 0.5;
constexpr double kGpuSecondsPerUpdate = 3e-7;
constexpr double kInstructionsPerMultiprocessor = 1e11;  // A second: half of the peak.

struct ReplicateCost {
  double cpu_nanoseconds, gpu_instructions;
};

ReplicateCost replicate_cost(const Settings& settings, double d, double pool_rows) {
  const Method& method = settings.method;
  // The general stepper takes about three times as long as a tuned one.
  const double updates = double(settings.updates_each() * method.batch) * (method.is_plain_sgd() ? 1 : 3);
  const double twins = settings.twins_in_use();
  const bool risk = !std::all_of(settings.metrics.begin(), settings.metrics.end(), needs_twins);
  if (pool_rows > 0) {
    const double losses = risk ? pool_rows * double(settings.checkpoints.size()) : 0;
    return {updates * (2 + (1 + twins) * (0.9 + 0.075 * d)) + losses * (0.5 + 0.03 * d),
            updates * (100 + (1 + twins) * (20 + 4.7 * d)) + losses * (60 + 1.2 * d)};
  }
  const double drawn = 0.65 * d * double(std::min(settings.n, settings.steps() * method.batch));
  if (!settings.model.kind.is<Quadratic>())
    return {drawn + updates * (1 + twins) * 0.5 * d, updates * (30 + 60 * (1 + twins)) * d};
  if (!method.is_plain_sgd())
    return {drawn + updates * (1 + twins) * (1 + 0.04 * d), updates * (30 + 12 * d) * std::max(twins, 1.0)};
  const double base = risk ? double(settings.steps()) * d : 0;
  return {(risk ? drawn : 0) + 0.085 * base + updates * (0.5 + 0.08 * twins),
          30 * base + updates * (30 + 0.3 * twins * std::max(d, 16.0))};
}

/// The pool's rows, or 0, and d. A synthetic pool is not generated for this.
std::pair<std::size_t, std::size_t> shape_of(const Settings& settings, Inputs& inputs) {
  const DataSpec& data = settings.model.data;
  if (has_pool(settings.model.kind) && !data.given && data.file.empty())
    return {data.synthetic.rows, data.synthetic.d};
  const LoadedModel model = inputs.load(settings);
  return {model.rows, model.d};
}

void add_point_cost(Workload& load, const Settings& settings, Inputs& inputs, double weight) {
  const auto [pool_rows, d] = shape_of(settings, inputs);
  const ReplicateCost cost = replicate_cost(settings, double(d), double(pool_rows));
  auto replicates = double(settings.replicates);
  // A replicate's value typically has a standard deviation near its mean.
  if (settings.target_error > 0)
    replicates = std::min(replicates, 1024 + std::pow(settings.target_error, -2));
  const bool wide = settings.precision == Settings::PrecisionChoice::kF64;
  load.core_seconds += weight * replicates * cost.cpu_nanoseconds * (wide ? 2e-9 : 1e-9);
  load.chunks += weight * std::ceil(replicates / chunk_size(settings, d));
  (wide ? load.f64_instructions : load.f32_instructions) += weight * replicates * cost.gpu_instructions;
  load.longest_run = std::max(load.longest_run, double(settings.steps() * settings.method.batch));
}

}  // namespace

double Workload::seconds_on_cpu(int cores) const {
  return core_seconds / std::clamp<double>(chunks, 1, cores);
}

double Workload::seconds_on_gpus(const std::vector<GpuSize>& gpus) const {
  double f32_rate = 0;
  double f64_rate = 0;
  for (const GpuSize& gpu : gpus) {
    f32_rate += kInstructionsPerMultiprocessor * gpu.multiprocessors;
    f64_rate += kInstructionsPerMultiprocessor * gpu.multiprocessors / gpu.f64_slowdown;
  }
  return kGpuStartSeconds + std::max(f32_instructions / f32_rate + f64_instructions / f64_rate,
                                     longest_run * kGpuSecondsPerUpdate);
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
