#include "model/point.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <numeric>

#include "model/aim.hpp"
#include "model/scale.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

constexpr std::size_t kLargestControl = std::size_t(1) << 27;
constexpr int kMostSamplesOfATier = 4;

double cost_of_replicate(const Settings& settings, std::size_t d) {
  return double(settings.updates_each()) * double(d + 8) * (settings.twins_in_use() + 1);
}

Schedule resolve_schedule(const ScheduleSpec& spec, const Geometry& geometry) {
  using Kind = ScheduleSpec::Kind;
  if (spec.kind == Kind::kConstant) return Schedule::of(spec.eta, HUGE_VAL);
  if (spec.kind == Kind::kHarmonic) return Schedule::of(spec.eta, spec.c);
  if (geometry.alpha == 0)
    throw InputError(spec.where + " needs a strongly convex loss; use \"constant\" or \"harmonic\"");
  if (spec.kind == Kind::kLemma52) return lower_bound_schedule(geometry);
  if (!(geometry.alignment(spec.theta) > 0)) {
    throw InputError(
        fmt::format("{} needs an alignment constant C > 0, but C = {:.4g}; bring P nearer to the inverse "
                    "Hessian, or use \"prop-4.6\"",
                    spec.where, geometry.alignment(spec.theta)));
  }
  return risk_bound_schedule(geometry, spec.theta);
}

void aim_at(Problem& problem, const std::vector<u64>& checkpoints, const Geometry& geometry,
            const Path& path) {
  std::vector<double> times;
  times.reserve(checkpoints.size());
  for (const u64 t : checkpoints) times.push_back(rough_time(problem.schedule, t));
  problem.aim = make_aim(geometry.modes(), problem, checkpoints);
  problem.influence = path.influence(times);
}

/// The problem itself serves the latest tier if it must pass every checkpoint anyway, for the risks.
void aim_twins(Problem& problem, const std::vector<std::vector<u64>>& tiers, const Geometry& geometry,
               const Path& path) {
  aim_at(problem, tiers[0], geometry, path);
  Problem twins_only = problem;
  std::erase_if(twins_only.metrics, std::not_fn(needs_twins));
  for (std::size_t i = tiers.size() == 1 || problem.asks_risk() ? 1 : 0; i < tiers.size(); ++i) {
    const auto tier = std::make_shared<Problem>(twins_only);
    tier->checkpoints = tiers[i];
    // With more twins than updates they crowd into a few slots, so they are spread over several samples.
    if (tier->steps() < u64(problem.twins)) {
      tier->group = std::gcd(problem.twins, kMostSamplesOfATier);
      tier->twins /= tier->group;
      tier->chunk *= tier->group;
    }
    if (i > 0) aim_at(*tier, tiers[i], geometry, path);
    problem.tiers.push_back(tier);
  }
}

}  // namespace

Schedule risk_bound_schedule(const Geometry& g, double theta) {
  return Schedule::of(g.alignment(theta) / (g.beta * g.lmax * std::pow(g.kappa(), 1 - theta)),
                      8 / g.contraction_rate(theta));
}

Schedule lower_bound_schedule(const Geometry& g) {
  return Schedule::of(1 / (g.lmax * g.alpha), 2 / (g.lmin * g.alpha));
}

int chunk_size(const Settings& settings, std::size_t d) {
  return int(std::bit_floor(u64(std::clamp(0x1p27 / cost_of_replicate(settings, d), 16.0, 256.0))));
}

PointKey key_of(const Settings& settings, Inputs& inputs) {
  const std::size_t d = inputs.dimension(settings.model, settings.preconditioner);
  PointKey key{{}, chunk_size(settings, d), cost_of_replicate(settings, d)};
  std::string& text = key.text;
  text = fmt::format("streams={} chunk={} {} n={} seed={} twins={} t={} metrics={}", kStreamVersion,
                     key.chunk, inputs.fingerprint(settings.model, settings.preconditioner), settings.n,
                     settings.seed, settings.twins_in_use(), fmt::join(settings.checkpoints, ","),
                     fmt::join(std::vector<int>(settings.metrics.begin(), settings.metrics.end()), ","));
  if (!settings.weighted && settings.twins_in_use() > 0) text += " plain";
  if (settings.single_pass) text += " single-pass";
  if (settings.start_at_optimum) text += " start=optimum";
  note_setting(text, "start", settings.start.values);
  note_setting(text, "precision", int(settings.precision), 0);
  note_setting(text, "schedule", int(settings.schedule.kind), 0);
  note_setting(text, "eta", settings.schedule.eta, 0);
  note_setting(text, "c", settings.schedule.c, 0);
  note_setting(text, "theta", settings.schedule.theta, 0.5);
  return key;
}

Point make_point(Settings settings, Inputs& inputs) {
  const auto geometry = inputs.geometry(settings.model, settings.preconditioner);
  const auto start = inputs.start(settings, *geometry);
  auto problem = std::make_shared<Problem>();
  problem->space = geometry->space;
  problem->schedule = resolve_schedule(settings.schedule, *geometry);
  problem->seed = settings.seed;
  problem->n = u32(settings.n);
  problem->single_pass = settings.single_pass;
  problem->twins = settings.twins_in_use();
  problem->chunk = chunk_size(settings, geometry->space->d);
  problem->checkpoints = settings.checkpoints;
  problem->metrics = settings.metrics;
  problem->start = start->w;
  problem->divergence_limit = divergence_limit(*geometry, *problem, start->excess_risk);
  Arithmetic arithmetic = choose_arithmetic(settings, *geometry, *problem, start->excess_risk);
  problem->precision = arithmetic.precision;

  if (settings.weighted && problem->twins > 0) aim_twins(*problem, settings.tiers(), *geometry, *start->path);
  // Asked for here, so that it is not timed as simulation.
  if (problem->asks(kEmpiricalExcessRisk) && problem->pool_rows() > 0) problem->space->inverse_hessian();
  if (problem->asks(kGeneralizationGap)) {
    if (settings.checkpoints.size() * problem->pool_rows() > kLargestControl) {
      throw InputError(
          fmt::format("checkpoints: generalization_gap allows at most {} on a pool of {} rows; ask for fewer",
                      kLargestControl / problem->pool_rows(), problem->pool_rows()));
    }
    for (const u64 t : settings.checkpoints) {
      const std::vector<double> control = start->path->control(rough_time(problem->schedule, t));
      problem->control.insert(problem->control.end(), control.begin(), control.end());
    }
  }
  return {std::move(settings), geometry, std::move(problem), start->excess_risk, std::move(arithmetic)};
}

std::string stored_key(const Point& point, Inputs& inputs) {
  std::string key = key_of(point.settings, inputs).text;
  if (point.arithmetic.widened) key += "; f64";
  if (point.problem->divergence_limit != kDivergenceLimit)
    key += fmt::format("; limit={}", point.problem->divergence_limit);
  return key;
}

}  // namespace twinsgd
