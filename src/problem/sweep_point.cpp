#include "problem/sweep_point.hpp"

#include <bit>
#include <numeric>

#include "document/store_text.hpp"
#include "geometry/pool.hpp"
#include "kernels/cpu/cpu_device.hpp"
#include "problem/dynamics.hpp"
#include "problem/precision.hpp"
#include "support/format.hpp"
#include "training/training.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

constexpr std::size_t kLargestControl = std::size_t(1) << 27;
/// Beyond these, or on a shorter run, setting a control variate up would cost more than it saves.
constexpr std::size_t kWidestControl = 256, kMostControlEntries = 1 << 22, kLeastControlledDraws = 2;
/// The definition holds a second copy of the control variate's table, with so many numbers at most.
constexpr std::size_t kLargestNoiseInDouble = 1 << 23;
/// Outside these, summing the whole pool costs less than sampling it and setting that up.
constexpr std::size_t kFewestSampledRows = 2048, kWidestSampledRow = 1024, kSampledRowsPerFeature = 32;
constexpr int kMostSamplesOfATier = 4;

/// With more than this for each replicate, `twins = "auto"` takes one.
constexpr std::size_t kMostBytesOfManyTwins = 1 << 30;
/// An array of the definition has fewer than 2^32 numbers.
constexpr std::size_t kMostBytesEach = std::size_t(1) << 35;

double cost_of_replicate(const Settings& settings, const LoadedModel& model) {
  return double(settings.updates_each()) * (settings.twins_in_use() + 1) * settings.stage_cost(model).work +
         double(settings.sample_work()) * double(model.parameters + 8);
}

void check_sample_size(const Settings& settings, const LoadedModel& model) {
  if (settings.n > kLargestSample && settings.is_simulated) {
    throw InputError(
        formatted("steps times batch is {}, but a simulated single pass has at most {} points; lower one of "
                  "them, or use `twinsgd exact`",
                  settings.n, kLargestSample));
  }
  const PoolSpec& pool = model.spec.pool;
  if (pool.data.test.is_given() && settings.n > model.rows)
    throw InputError(
        formatted("n = {}, but with model.test_data a sample is distinct rows, and {} has only {}; lower n, "
                  "or leave it out",
                  settings.n, pool.data.where, model.rows));
  if (!pool.data.test.is_given() && pool.split && settings.n >= model.rows) {
    throw InputError(
        formatted("{} is \"split\", but n = {} leaves none of the pool's {} rows to hold out; lower n, or "
                  "use \"bootstrap\"",
                  pool.split_where, settings.n, model.rows));
  }
}

void add_network(Problem& problem, const LoadedModel& model) {
  DenseNetwork network = model.spec.kind->as_network(model.spec);
  network.widths[0] = u32(model.d);
  for (const training::Layer& layer : model.layers) network.widths[++network.depth] = layer.outputs;
  problem.network = std::make_shared<DenseNetwork>(network);
}

void add_definition(Problem& problem, const Settings& settings, const LoadedModel& model,
                    const std::shared_ptr<const Geometry>& geometry,
                    const std::shared_ptr<const Start>& start) {
  const auto training = std::make_shared<training::Training>();
  problem.definition = training;
  training->objective = [geometry]() -> const training::Objective& { return geometry->objective(); };
  training->layers = model.layers;
  for (const StageSpec& spec : settings.stages) {
    training->stages.push_back(spec.stage);
    if (!spec.tuned) problem.outside_theory = spec.outside_theory;
    training->weight_decay += spec.weight_decay.value_or(0);
  }
  if (settings.removes) problem.outside_theory = "needs neighbour = replace";
  training->start = [start] { return start->x; };
  // A fixed iterate's gap has a mean of 0 only where the test rows are like the sample's.
  std::vector<double> times(
      problem.asks(kGeneralizationGap) && problem.test_file_rows == 0 ? problem.checkpoints.size() : 0);
  for (std::size_t i = 0; i < times.size(); ++i)
    times[i] = Dynamics(*geometry, problem).flow_time(problem.checkpoints[i]);
  training->gap_baseline = [start, times](std::size_t checkpoint) {
    return times.empty() ? std::vector<double>() : start->path->position(times[checkpoint]);
  };

  const StageCost cost = settings.stage_cost(model);
  training->of_stages = cost.footprint;
  if (problem.tuned || !settings.is_simulated) return;
  if (settings.chooses_twins && training->bytes_each(problem) > kMostBytesOfManyTwins)
    problem.twins = std::min(problem.twins, 1);
  if (const std::size_t most = std::min(machine_bytes(), kMostBytesEach);
      training->bytes_each(problem) > most) {
    throw InputError(
        formatted("one replicate needs about {:.3g} GB of memory, and at most {:.3g} can be had here; {}",
                  1e-9 * double(training->bytes_each(problem)), 1e-9 * double(most), cost.remedy));
  }
}

void add_gap_baseline(Problem& problem, const Geometry& geometry, const Path& path) {
  if (problem.checkpoints.size() * problem.pool_rows() > kLargestControl) {
    throw InputError(
        formatted("checkpoints: generalization_gap allows at most {} on a pool of {} rows; ask for fewer",
                  kLargestControl / problem.pool_rows(), problem.pool_rows()));
  }
  for (const u64 t : problem.checkpoints) {
    const std::vector<double> baseline = path.gap_baseline(Dynamics(geometry, problem).flow_time(t));
    problem.gap_baseline.insert(problem.gap_baseline.end(), baseline.begin(), baseline.end());
  }
}

/// The problem itself serves the latest tier if it must pass every checkpoint anyway, for the base's metrics.
void aim_twins(Problem& problem, const std::vector<std::vector<u64>>& tiers, const Geometry& geometry,
               const Path& path) {
  aim_at(problem, tiers[0], geometry, path);
  Problem twins_only = problem;
  std::erase_if(twins_only.metrics, std::not_fn(needs_twins));
  for (std::size_t i = tiers.size() == 1 || problem.asks_of_base() ? 1 : 0; i < tiers.size(); ++i) {
    const auto tier = std::make_shared<Problem>(twins_only);
    tier->checkpoints = tiers[i];
    // With more twins than draws they crowd into a few slots, so they are spread over several samples.
    if (tier->draws() < u64(problem.twins)) {
      tier->group = std::gcd(problem.twins, kMostSamplesOfATier);
      tier->twins /= tier->group;
      tier->chunk *= tier->group;
    }
    if (i > 0) aim_at(*tier, tiers[i], geometry, path);
    problem.tiers.push_back(tier);
  }
}

}  // namespace

void aim_at(Problem& problem, const std::vector<u64>& checkpoints, const Geometry& geometry,
            const Path& path) {
  const Dynamics dynamics(geometry, problem);
  std::vector<double> times;
  times.reserve(checkpoints.size());
  for (const u64 t : checkpoints) times.push_back(dynamics.flow_time(t));
  problem.importance = importance_weights(dynamics, checkpoints);
  problem.influence = path.influence(times);
}

int chunk_for(double cost_each) {
  return int(std::bit_floor(u64(std::clamp(0x1p27 / cost_each, 16.0, 256.0))));
}

bool may_take_control(const Settings& settings, std::size_t d, std::size_t pool_rows) {
  const Method& method = settings.method;
  const bool linearised = pool_rows > 0 && settings.lacks_H.empty() && !method.untuned &&
                          !settings.model.pool.data.test.is_given();
  return settings.automatic && settings.weighted && linearised &&
         std::any_of(settings.metrics.begin(), settings.metrics.end(), has_linear_control) &&
         d <= kWidestControl && settings.checkpoints.size() * d * d <= kMostControlEntries &&
         settings.steps() * method.batch >= kLeastControlledDraws * d &&
         (settings.has_tuned_parts() || pool_rows * d <= kLargestNoiseInDouble);
}

bool tries_twins(const Settings& settings) {
  // There the twins cost next to nothing.
  const bool scans =
      settings.has_tuned_parts() && settings.model.kind->tuned == Quadratic{} && settings.method.is_linear();
  return settings.automatic && settings.chooses_twins && settings.weighted && settings.twins_in_use() > 0 &&
         !scans;
}

bool may_sample_pool(const Settings& settings, std::size_t d, std::size_t pool_rows) {
  return settings.automatic && settings.has_tuned_parts() &&
         !std::all_of(settings.metrics.begin(), settings.metrics.end(), needs_twins) &&
         pool_rows >= std::max(kFewestSampledRows, kSampledRowsPerFeature * d) && d <= kWidestSampledRow &&
         pool_rows * settings.checkpoints.size() >= settings.steps() * settings.method.batch;
}

PointKey key_of(const Settings& settings, Inputs& inputs) {
  const LoadedModel model = settings.load_model(inputs);
  const double cost = cost_of_replicate(settings, model);
  const int chunk = chunk_for(cost);
  std::vector<int> metrics(settings.metrics.size());
  std::transform(settings.metrics.begin(), settings.metrics.end(), metrics.begin(), stored_id);
  std::string text = formatted("streams={} chunk={} {} n={} seed={} twins={} t={} metrics={} {} batch={}",
                               kStreamVersion, chunk, store_text(model), settings.n, settings.seed,
                               settings.twins_in_use(), joined(settings.checkpoints, ","),
                               joined(metrics, ","), settings.method.order.name(), settings.method.batch);
  for (const StageSpec& stage : settings.stages) text += stage.store_text;
  if (!settings.weighted && settings.twins_in_use() > 0) text += " plain";
  text += tries_twins(settings)                                      ? " pilot=twins"
          : may_take_control(settings, model.parameters, model.rows) ? " pilot"
          : settings.chooses_twins && !settings.has_tuned_parts()    ? " few"
                                                                     : "";
  if (may_sample_pool(settings, model.d, model.rows)) text += " sampled";
  if (settings.model.pool.split) text += " split";
  if (settings.removes) text += " remove";
  if (settings.literal) text += " literal";
  if (settings.steps_as_network()) text += " network";
  text += settings.start.at_optimum ? " start=optimum"
          : settings.start.random   ? " start=random"
                                  : setting_text("start", settings.start.numbers.of_length(model.parameters));
  text += setting_text("precision", int(settings.precision), 0) +
          settings.schedule.kind->store_text(settings.schedule);
  return {text, chunk, cost};
}

SweepPoint make_point(Settings settings, Inputs& inputs) {
  const LoadedModel model = settings.load_model(inputs);
  check_sample_size(settings, model);
  const int chunk = chunk_for(cost_of_replicate(settings, model));
  const auto geometry = inputs.geometry(model);
  const auto start = inputs.start(settings.start, model, *geometry);
  auto problem = std::make_shared<Problem>();
  problem->space = geometry->space;
  problem->method = settings.method;
  problem->schedule = settings.schedule.kind->make(settings.schedule, *geometry);
  problem->seed = settings.seed;
  problem->n = u32(std::min<u64>(settings.n, kLargestSample));
  problem->split = model.spec.pool.split;
  problem->twins = settings.twins_in_use();
  problem->test_file_rows = model.pool ? u32(model.pool->test_rows.rows) : 0;
  problem->unaimed_share = settings.unaimed_share();
  if (const auto& estimate = settings.preconditioner.estimate)
    problem->estimates = {estimate->points, settings.preconditioner.normalize,
                          estimate->every.value_or(std::max<u64>(1, settings.n / settings.method.batch))};
  problem->tuned = settings.has_tuned_parts();
  problem->removes = settings.removes;
  problem->literal = settings.literal;
  if (settings.steps_as_network()) add_network(*problem, model);
  problem->chunk = chunk;
  problem->checkpoints = settings.checkpoints;
  problem->metrics = settings.metrics;
  problem->start = start->w;
  if (geometry->lacks_H.empty())
    problem->divergence_limit = divergence_limit(*geometry, *problem, start->excess_risk);
  Arithmetic arithmetic = settings.has_tuned_parts()
                              ? choose_arithmetic(settings, *geometry, *problem, start->excess_risk)
                          : problem->network ? network_arithmetic(settings, *model.pool, *problem)
                                             : Arithmetic();
  problem->precision = arithmetic.precision;

  add_definition(*problem, settings, model, geometry, start);
  if (settings.weighted && problem->twins > 0) aim_twins(*problem, settings.tiers(), *geometry, *start->path);
  // Asked for here, so that it is not timed as simulation.
  if (problem->tuned && problem->asks(kEmpiricalExcessRisk) && problem->pool_rows() > 0)
    problem->space->inverse_hessian();
  if (problem->asks(kGeneralizationGap) && problem->tuned)
    add_gap_baseline(*problem, *geometry, *start->path);
  const double work = settings.stage_cost(model).work;
  return {std::move(settings), geometry, std::move(problem), start->excess_risk, std::move(arithmetic),
          start->path,         work};
}

Problem without_twins(Problem problem) {
  std::erase_if(problem.metrics, needs_twins);
  problem.twins = 0;
  problem.importance.clear();
  problem.influence = {};
  problem.tiers.clear();
  return problem;
}

std::vector<std::shared_ptr<const Problem>> base_and_twins_apart(const SweepPoint& point) {
  const auto base = std::make_shared<Problem>(without_twins(*point.problem));
  const auto twins = std::make_shared<Problem>(*point.problem);
  std::erase_if(twins->metrics, std::not_fn(needs_twins));
  twins->gap_baseline.clear();
  twins->sampled = {};
  twins->tiers.clear();
  aim_twins(*twins, point.settings.tiers(), *point.geometry, *point.path);
  return {base, twins};
}

}  // namespace twinsgd
