#include "problem/sweep_point.hpp"

#include <bit>
#include <numeric>

#include "document/store_text.hpp"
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
/// Outside these, summing the whole pool costs less than sampling it and setting that up.
constexpr std::size_t kFewestSampledRows = 2048, kWidestSampledRow = 1024, kSampledRowsPerFeature = 32;
constexpr int kMostSamplesOfATier = 4;

double cost_of_replicate(const Settings& settings, std::size_t d) {
  return (double(settings.updates_each() * settings.method.batch) * (settings.twins_in_use() + 1) +
          double(settings.sample_work())) *
         double(d + 8);
}

std::shared_ptr<const Definition> definition_of(const Settings& settings,
                                                const std::shared_ptr<const Geometry>& geometry,
                                                const Problem& problem,
                                                const std::shared_ptr<const Start>& start) {
  const auto training = std::make_shared<training::Training>();
  training->objective = [geometry]() -> const training::Objective& { return geometry->objective(); };
  for (const StageSpec& spec : settings.stages) training->stages.push_back(spec.stage);
  training->start = [start] { return start->x; };
  std::vector<double> times(problem.asks(kGeneralizationGap) ? problem.checkpoints.size() : 0);
  for (std::size_t i = 0; i < times.size(); ++i)
    times[i] = Dynamics(*geometry, problem).flow_time(problem.checkpoints[i]);
  training->gap_baseline = [start, times](std::size_t checkpoint) {
    return start->path->position(times[checkpoint]);
  };
  return training;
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

int chunk_size(const Settings& settings, std::size_t d) {
  return int(std::bit_floor(u64(std::clamp(0x1p27 / cost_of_replicate(settings, d), 16.0, 256.0))));
}

bool takes_pilot(const Settings& settings, std::size_t d, std::size_t pool_rows) {
  const Method& method = settings.method;
  return settings.automatic && settings.has_tuned_parts() && settings.weighted && pool_rows > 0 &&
         !settings.model.pool.split && method.rule.is<Sgd>() && !method.averages() &&
         (method.order.is<WithReplacement>() || method.order.is<SinglePass>()) &&
         std::any_of(settings.metrics.begin(), settings.metrics.end(), has_linear_control) &&
         d <= kWidestControl && settings.checkpoints.size() * d * d <= kMostControlEntries &&
         settings.steps() * method.batch >= kLeastControlledDraws * d;
}

bool may_sample_pool(const Settings& settings, std::size_t d, std::size_t pool_rows) {
  return settings.automatic && settings.has_tuned_parts() &&
         !std::all_of(settings.metrics.begin(), settings.metrics.end(), needs_twins) &&
         pool_rows >= std::max(kFewestSampledRows, kSampledRowsPerFeature * d) && d <= kWidestSampledRow &&
         pool_rows * settings.checkpoints.size() >= settings.steps() * settings.method.batch;
}

PointKey key_of(const Settings& settings, Inputs& inputs) {
  const LoadedModel model = settings.load_model(inputs);
  const int chunk = chunk_size(settings, model.d);
  std::vector<int> metrics(settings.metrics.size());
  std::transform(settings.metrics.begin(), settings.metrics.end(), metrics.begin(), stored_id);
  std::string text = formatted("streams={} chunk={} {} n={} seed={} twins={} t={} metrics={} {} batch={}",
                               kStreamVersion, chunk, store_text(model), settings.n, settings.seed,
                               settings.twins_in_use(), fmt::join(settings.checkpoints, ","),
                               fmt::join(metrics, ","), settings.method.order.name(), settings.method.batch);
  for (const StageSpec& stage : settings.stages) text += stage.store_text;
  if (!settings.weighted && settings.twins_in_use() > 0) text += " plain";
  if (takes_pilot(settings, model.d, model.rows)) text += settings.chooses_twins ? " pilot=twins" : " pilot";
  if (may_sample_pool(settings, model.d, model.rows)) text += " sampled";
  if (settings.model.pool.split) text += " split";
  text += settings.start.at_optimum ? " start=optimum"
                                    : setting_text("start", settings.start.numbers.of_length(model.d));
  text += setting_text("precision", int(settings.precision), 0) +
          settings.schedule.kind->store_text(settings.schedule);
  return {text, chunk, cost_of_replicate(settings, model.d)};
}

SweepPoint make_point(Settings settings, Inputs& inputs) {
  if (settings.n > kLargestSample && settings.is_simulated) {
    throw InputError(
        formatted("steps times batch is {}, but a simulated single pass has at most {} points; lower one of "
                  "them, or use `twinsgd exact`",
                  settings.n, kLargestSample));
  }
  const LoadedModel model = settings.load_model(inputs);
  if (model.spec.pool.split && settings.n >= model.rows) {
    throw InputError(
        formatted("{} is \"split\", but n = {} leaves none of the pool's {} rows to hold out; lower n, or "
                  "use \"bootstrap\"",
                  model.spec.pool.split_where, settings.n, model.rows));
  }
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
  problem->chunk = chunk_size(settings, geometry->space->d);
  problem->checkpoints = settings.checkpoints;
  problem->metrics = settings.metrics;
  problem->start = start->w;
  if (!geometry->space->untuned)
    problem->divergence_limit = divergence_limit(*geometry, *problem, start->excess_risk);
  Arithmetic arithmetic = settings.has_tuned_parts()
                              ? choose_arithmetic(settings, *geometry, *problem, start->excess_risk)
                              : Arithmetic();
  problem->precision = arithmetic.precision;

  problem->definition = definition_of(settings, geometry, *problem, start);
  if (settings.weighted && problem->twins > 0) aim_twins(*problem, settings.tiers(), *geometry, *start->path);
  // Asked for here, so that it is not timed as simulation.
  if (problem->asks(kEmpiricalExcessRisk) && problem->pool_rows() > 0) problem->space->inverse_hessian();
  if (problem->asks(kGeneralizationGap)) {
    if (settings.checkpoints.size() * problem->pool_rows() > kLargestControl) {
      throw InputError(
          formatted("checkpoints: generalization_gap allows at most {} on a pool of {} rows; ask for fewer",
                    kLargestControl / problem->pool_rows(), problem->pool_rows()));
    }
    for (const u64 t : settings.checkpoints) {
      const std::vector<double> baseline =
          start->path->gap_baseline(Dynamics(*geometry, *problem).flow_time(t));
      problem->gap_baseline.insert(problem->gap_baseline.end(), baseline.begin(), baseline.end());
    }
  }
  return {std::move(settings),   geometry,   std::move(problem), start->excess_risk,
          std::move(arithmetic), start->path};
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
