#include "engine/backends.hpp"

#include <mutex>
#include <numeric>
#include <set>

#include "experiment/sweep.hpp"
#include "kernels/core/network.hpp"
#include "kernels/cpu/cpu_device.hpp"
#include "problem/sweep_point.hpp"
#include "support/format.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

constexpr u64 kTrialSteps = 24;
constexpr u64 kTrialReplicates = 8;
/// A split needs more rows than any trial's n.
constexpr std::size_t kTrialRows = 12, kTrialRowsToSplit = 53;

class MadeUpNumbers {
 public:
  std::vector<double> between(double low, double high, std::size_t count) {
    std::vector<double> values(count);
    for (double& value : values) value = low + (high - low) * double(scramble(++drawn_)) * 0x1p-64;
    return values;
  }

  /// Empty if `model` is.
  std::vector<double> near_identity(const std::vector<double>& model, std::size_t d) {
    std::vector<double> matrix = between(-0.5 / std::sqrt(d), 0.5 / std::sqrt(d), model.size());
    for (std::size_t i = 0; i < matrix.size(); i += d + 1) matrix[i] += 1;
    return matrix;
  }

  LinearMap map_like(const LinearMap& model, std::size_t d) {
    return {between(0.5, 1, model.diagonal.size()), near_identity(model.dense, d)};
  }

 private:
  u64 drawn_ = 0;
};

void add_trial_pool(Space& space, const Space& model, std::size_t rows, MadeUpNumbers& numbers) {
  const std::size_t d = space.d;
  const double size = 2 / std::sqrt(d);
  space.rows = std::make_shared<Array>(Array{rows, d, numbers.between(-size, size, rows * d)});
  space.transform = numbers.map_like(model.transform, d);
  space.optimum = numbers.between(-0.5, 0.5, d);
  space.margins.resize(rows);
  for (std::size_t i = 0; i < rows; ++i) space.targets.push_back(i % 3 == 0 ? -1 : 1);
  for (std::size_t j = 0; j < d; ++j) {
    double weight = 0;
    for (std::size_t k = 0; k < d; ++k) weight += space.transform.at(j, k, d) * space.optimum[k];
    for (std::size_t i = 0; i < rows; ++i) space.margins[i] += space.rows->values[i * d + j] * weight;
  }
  space.inverse_hessian = [d, identity = std::vector<double>()]() mutable -> const std::vector<double>& {
    identity.resize(d * d);
    for (std::size_t j = 0; j < d; ++j) identity[j * d + j] = 1;
    return identity;
  };
}

std::shared_ptr<const Space> trial_space(const Space& model, std::size_t rows, MadeUpNumbers& numbers) {
  const auto space = std::make_shared<Space>();
  space->model = model.model;
  space->d = model.d;
  space->warp = 0.5;
  space->curvature = numbers.between(0.1, 0.5, model.d);
  for (int i = 0; i < kNorms; ++i) {
    space->norms[i] = {numbers.between(0.5, 1, model.norms[i].diagonal.size()),
                       numbers.near_identity(model.norms[i].factor, model.d)};
  }
  for (int i = 0; i < kRuleMaps; ++i) space->rule_maps[i] = numbers.map_like(model.rule_maps[i], model.d);
  space->noise_stddev = numbers.between(0.5, 1, model.noise_stddev.size());
  space->noise_cholesky = numbers.near_identity(model.noise_cholesky, model.d);
  space->point_scale = numbers.between(0.5, 1, model.point_scale.size());
  if (model.rows) add_trial_pool(*space, model, rows, numbers);
  return space;
}

/// Of the same kind as the problem's: constant, harmonic or a list.
Schedule trial_schedule(const Problem& problem) {
  if (problem.schedule.constant_on(0, problem.steps())) return Schedule::constant(0.4);
  return problem.schedule.list().empty() ? Schedule::harmonic(0.4, 4)
                                         : Schedule::listed(MadeUpNumbers().between(0.1, 0.4, kTrialSteps));
}

std::shared_ptr<const LinearControl> trial_control(const Problem& trial, int parts, MadeUpNumbers& numbers) {
  const std::size_t d = trial.space->d;
  const auto table = [&](double low, double high, std::size_t rows) {
    return padded<float>(numbers.between(low, high, rows * d), d, rows, control_width(int(d)));
  };
  const auto model = std::make_shared<LinearModel>();
  const std::vector<float> noise = table(-0.1, 0.1, trial.pool_rows());
  model->noise = std::make_shared<Buffer<float>>(noise.begin(), noise.end());
  std::ranges::copy(table(-1, 1, d), std::back_inserter(model->factors[kStabilityH]));
  model->rates = numbers.between(0.5, 1, d);
  model->scale = 1 / std::sqrt(d);
  const u64 batch = trial.method.batch;
  return std::make_shared<LinearControl>(
      LinearControl{model,
                    {2 * batch, trial.checkpoints[0] * batch, 15 * batch, trial.draws()},
                    table(0.5 / parts, 1.0 / parts, 4 * parts * parts),
                    table(0.5, 1, 4 * parts),
                    1,
                    numbers.between(-0.1, 0.1, 2 * d),
                    numbers.between(0, 0.1, trial.cells()),
                    numbers.between(0.5, 1, trial.cells()),
                    parts});
}

std::shared_ptr<const SampledRisks> trial_blocks(const Problem& problem, const Problem& trial,
                                                 MadeUpNumbers& numbers) {
  const std::size_t d = trial.space->d;
  const auto blocks = std::make_shared<RowBlocks>();

  for (const double weight : numbers.between(0, 1.0 / kBlockRows, 3 * kBlockRows)) {
    blocks->rows.push_back(u32(scramble(blocks->rows.size()) % trial.pool_rows()));
    blocks->weights.push_back(weight);
  }
  SampledRisks sampled{blocks, {}};
  for (const u32 count : {1U, 2U}) {
    // Nothing that is known is large, so that it cannot hide an error in what is sampled.
    const double size = 0.1 / double(d);
    const Expansion near{numbers.between(-1, 1, d),
                         numbers.between(-size, size, d),
                         numbers.between(-size / double(d), size / double(d), d * d),
                         0,
                         0.5,
                         1};
    sampled.checkpoints.push_back({std::make_shared<Expansion>(near), numbers.between(-1, 1, d),
                                   problem.samples_risks() ? count : 0,
                                   problem.samples_errors() ? count : 0});
  }
  return std::make_shared<SampledRisks>(std::move(sampled));
}

bool shuffles_many(const Problem& problem) {
  return problem.method.order.is<Reshuffle>() && problem.n > Reshuffle::kMostInAWord;
}

Problem small_problem(const std::string& keys) {
  const Experiment experiment = Experiment::from_text(
      "n = 6\nsteps = 2\ncheckpoints = 1\nbatch = 4\ntwins = 1\nprecision = 'f64'\nschedule.eta = "
      "0.1\nmetrics = ['distance', 'generalization_gap', 'loss_stability']\n" +
      keys);
  Inputs inputs;
  Problem trial = *make_point(Sweep(experiment).settings_at(0, inputs), inputs).problem;
  trial.tuned = false;
  trial.chunk = 1;
  return trial;
}

/// The definition runs the same few kernels for any problem, and these take all of their branches.
void add_trials_of_definition(std::vector<Job>& jobs) {
  for (const char* keys :
       {"model = { kind = 'logistic', data = { rows = 33, d = 32 } }",
        "model = { kind = 'warped', d = 3 }\npreconditioner = { estimate = 'gradient', points = 4, damping = "
        "1 }",
        "model = { kind = 'mlp', hidden = 4, activation = 'tanh', data = { rows = 9, d = 4, classes = 3 } "
        "}\npreconditioner = { estimate = 'hessian', shape = 'kronecker', power = 0.5, damping = 1 }"})
    jobs.push_back({std::make_shared<Problem>(small_problem(keys)), 0, kTrialReplicates, {}});
}

/// With the problem's loss, activation, rule and precision, and as narrow or as wide as its network.
std::shared_ptr<const Problem> network_trial(const Problem& problem, const Device& gpu) {
  const DenseNetwork& own = *problem.network;
  Problem trial;
  for (const int width : {5, 76}) {
    trial =
        small_problem(formatted("model = {{ kind = 'mlp', hidden = {0}, activation = '{1}', loss = '{2}', "
                                "data = {{ rows = 9, d = {0} }} }}",
                                width, own.tanh || own.depth == 1 ? "tanh" : "relu",
                                own.loss == DenseNetwork::kSoftmax ? "softmax" : "least-squares"));
    DenseNetwork network = *trial.network;
    network.loss = own.loss;
    trial.network = std::make_shared<DenseNetwork>(network);
    trial.precision = problem.precision;
    if (gpu.kernels_for(trial) == gpu.kernels_for(problem)) break;
  }
  trial.method.rule = problem.method.rule;
  trial.method.rule_parameters = {{0.5, 0.5, 1, 1}};
  return std::make_shared<Problem>(std::move(trial));
}

void require_agreement(const Job& on_gpu, const Job& on_cpu, const std::string& gpu) {
  const Problem& trial = *on_gpu.problem;
  const std::size_t cells = trial.cells();
  const bool wide = trial.precision == Precision::kDouble;
  // A control variate is f32 in every precision.
  const double tolerance = !wide ? 1e-3 : trial.linear_control ? 1e-5 : 1e-7;
  // A signed value can be near zero by chance, so errors are measured against the cell's largest.
  std::vector<double> sizes(cells);
  for (std::size_t i = 0; i < on_cpu.moments.size(); ++i)
    sizes[i % cells] = std::max(sizes[i % cells], std::abs(on_cpu.moments[i].mean));
  for (std::size_t i = 0; i < on_cpu.moments.size(); ++i) {
    const double found = on_gpu.moments[i].mean;
    const double expected = on_cpu.moments[i].mean;
    if (std::abs(found - expected) <= tolerance * sizes[i % cells]) continue;
    // Rounding can move one row across the edge of a tie.
    const bool counted = trial.metrics[i % trial.metrics.size()] == kTestError;
    if (counted && std::abs(found - expected) < 0.6 / (trial.pool_rows() - (trial.split ? trial.n : 0)))
      continue;
    throw RuntimeError(formatted(
        "{} disagrees with the CPU on a short trial of its kernels ({}, d = {}, {}): {} is {:.9g}, not "
        "{:.9g}. No result of those kernels was stored. Use --backend cpu, and please report this with the "
        "output of "
        "`twinsgd doctor`",
        gpu,
        trial.tuned     ? trial.space->model.name()
        : trial.network ? "networks"
                        : "the definition",
        trial.space->d, wide ? "f64" : "f32", name_of(trial.metrics[i % trial.metrics.size()]), found,
        expected));
  }
}

class GuardedDevice : public Device {
 public:
  explicit GuardedDevice(std::unique_ptr<Device> gpu) : gpu_(std::move(gpu)) {}

  std::string name() const override { return gpu_->name(); }
  int concurrency() const override { return gpu_->concurrency(); }
  GpuSize gpu_size() const override { return gpu_->gpu_size(); }
  std::string kernels_for(const Problem& problem) const override { return gpu_->kernels_for(problem); }
  bool has_stepper_for(const Problem& problem) const override { return gpu_->has_stepper_for(problem); }
  u64 capacity(const Problem& problem) override { return gpu_->capacity(problem); }
  Ceilings measure_ceilings(std::size_t table_bytes) override { return gpu_->measure_ceilings(table_bytes); }

  bool run(std::span<Job> jobs, JobSignals& signals) override {
    try_new_kernels(jobs);
    return gpu_->run(jobs, signals);
  }

 private:
  /// The kernels, and the branches of them that the problem takes.
  std::string code_for(const Problem& problem) const {
    return formatted("{} {} {} {} {} {} {} {} {} {} {} {} {} {}", kernels_for(problem),
                     problem.linear_control ? problem.linear_control->parts : 0, problem.split,
                     problem.counts_rows(), shuffles_many(problem),
                     trial_schedule(problem).sizes().flat_until, problem.method.order.name(),
                     problem.method.average.name(), problem.method.batch > 1, problem.importance.empty(),
                     problem.influence == nullptr, problem.samples_risks(), problem.samples_errors(),
                     joined(std::vector<int>(problem.metrics.begin(), problem.metrics.end()), ","));
  }

  void try_new_kernels(std::span<const Job> jobs) {
    const std::lock_guard lock(mutex_);
    std::set<std::string> tried;
    std::vector<Job> on_gpu;
    for (const Job& job : jobs) {
      const Problem& problem = *job.problem;
      const auto is_new = [&](const std::string& code) {
        return !trusted_.contains(code) && tried.insert(code).second;
      };
      const bool tuned = has_stepper_for(problem);
      if (tuned && is_new(code_for(problem)))
        on_gpu.push_back({trial_for(problem, *gpu_), 0, kTrialReplicates, {}});
      if (!tuned && is_new("definition")) add_trials_of_definition(on_gpu);
      if (problem.network &&
          is_new(formatted("{} {} {} {} {}", kernels_for(problem), int(problem.precision),
                           int(problem.network->loss), problem.network->tanh, problem.method.rule.name())))
        on_gpu.push_back({network_trial(problem, *gpu_), 0, 2, {}});
    }
    if (on_gpu.empty()) return;
    std::vector<Job> on_cpu = on_gpu;
    JobSignals uncounted;
    gpu_->run(on_gpu, uncounted);
    open_cpu_devices(1, "")[0]->run(on_cpu, uncounted);
    for (std::size_t i = 0; i < on_gpu.size(); ++i) require_agreement(on_gpu[i], on_cpu[i], name());
    trusted_.merge(tried);
  }

  std::unique_ptr<Device> gpu_;
  std::mutex mutex_;
  std::set<std::string> trusted_;
};

}  // namespace

std::shared_ptr<const Problem> trial_for(const Problem& problem, const Device& gpu) {
  MadeUpNumbers numbers;
  const auto trial = std::make_shared<Problem>();
  const std::size_t rows = problem.split ? kTrialRowsToSplit : kTrialRows;
  trial->space = trial_space(*problem.space, rows, numbers);
  trial->split = problem.split;
  if (!problem.counts_rows()) trial->most_counted_rows = Reshuffle::kMostInAWord;
  trial->precision = problem.precision;
  trial->schedule = trial_schedule(problem);
  trial->method = problem.method;
  trial->twins = problem.twins;
  trial->checkpoints = {7, kTrialSteps};
  trial->metrics = problem.metrics;
  trial->start = numbers.between(-1, 1, problem.space->d);
  // A small sample gives many hits. Some kernels are only for a sample that is not gone through again, and a
  // reshuffle treats small samples apart.
  trial->method.batch = std::min(problem.method.batch, 2U);
  const u64 first = trial->checkpoints[0] * trial->method.batch;
  const u64 draws = trial->draws();
  trial->n = shuffles_many(problem) ? 19 : 8;
  if (!problem.method.revisits() || gpu.kernels_for(*trial) != gpu.kernels_for(problem)) trial->n = draws;
  if (!problem.importance.empty())
    trial->importance = {{0, 2, 0}, {first, 1, 2 * first}, {draws, 0, draws + first}};
  // An adaptive rule's first step is the gradient's sign, which rounding could flip.
  if (problem.method.linear_rule(0).adaptive) trial->method.rule_parameters.at[Adaptive::kEpsilon] = 1;
  if (problem.method.rule.is<Momentum>()) trial->method.rule_parameters.at[Momentum::kMomentum] = 0.5;
  if (problem.influence) {
    std::vector<u64> totals;
    for (u64 row = 0; row <= rows; ++row) totals.push_back(row * (row + 10));
    trial->influence = std::make_shared<const std::vector<u64>>(std::move(totals));
  }
  if (problem.sampled) trial->sampled = trial_blocks(problem, *trial, numbers);
  if (!problem.gap_baseline.empty())
    trial->gap_baseline = numbers.between(-0.1, 0.1, 2 * (problem.pool_rows() > 0 ? rows : problem.space->d));
  if (problem.linear_control)
    trial->linear_control = trial_control(*trial, problem.linear_control->parts, numbers);
  return trial;
}

std::unique_ptr<Device> guarded(std::unique_ptr<Device> gpu) {
  return std::make_unique<GuardedDevice>(std::move(gpu));
}

}  // namespace twinsgd
