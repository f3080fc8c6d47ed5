#include "search/objective.hpp"

#include "engine/merge_tree.hpp"
#include "experiment/keys.hpp"
#include "problem/rare_events.hpp"
#include "support/format.hpp"
#include "theory/exact.hpp"
#include "theory/interval.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

constexpr u64 kReplicatesOfAnInstance = 512;
constexpr double kLeastEffective = 50;
/// Of two instances that are about as tight, the one that is quicker to confirm wins.
constexpr double kPenaltyForCost = 2e-4;

double replicate_seconds(const SweepPoint& point) {
  const Problem& problem = *point.problem;
  const double d = problem.space->d;
  const double stepping = double(point.settings.updates_each() * problem.method.batch) *
                          ((d + 8) * (problem.twins + 1) + (problem.pool_rows() > 0 ? 20 : 50 + 5 * d));
  const double sample = problem.asks_of_sample() ? 20 * (d + 4) * problem.n : 0;
  const double measuring =
      double(problem.checkpoints.size()) * (d + 16) * (problem.pool_rows() + 10 * (problem.twins + 1));
  return 1e-10 * (stepping * (problem.method.is_plain_sgd() ? 1 : 4) + sample + measuring) +
         (problem.pool_rows() > 0 ? 6e-7 : 2e-7) * (problem.twins + 1);
}

double set_up_seconds(const SweepPoint& point) {
  const Problem& problem = *point.problem;
  const bool closed_form = problem.method.is_plain_sgd() && !problem.method.order.is<Reshuffle>() &&
                           problem.schedule.constant_on(0, problem.steps());
  return 3e-4 + (closed_form ? 0 : 2e-9 * double(problem.steps()) * (problem.space->d + 16));
}

/// A metric's value at each cell, with no error if it is exact.
struct Cells {
  std::vector<double> values, errors;
};

Cells simulated_cells(const SweepPoint& point, SharedDevices& devices) {
  MergeTree tree(point.problem->chunk, false);
  Job job = tree.job_for(point.problem, 0, kReplicatesOfAnInstance);
  devices.run(job);
  tree.add(job);
  Cells cells;
  for (const Moments& cell : tree.total()) {
    cells.values.push_back(effective_replicates(cell) >= kLeastEffective ? cell.mean : kNoValue);
    cells.errors.push_back(standard_error(cell));
  }
  return cells;
}

Trial score_row(const ClaimRow& row, const Problem& problem, const Cells& cells) {
  const auto cell_of = [&](Metric metric) {
    return row.checkpoint * problem.metrics.size() +
           (std::ranges::find(problem.metrics, metric) - problem.metrics.begin());
  };
  const double value = cells.values[cell_of(row.metric)];
  double error = cells.errors[cell_of(row.metric)];
  double bound = row.bound.value;
  for (const Term& term : row.bound.terms) {
    const std::size_t cell = cell_of(term.metric);
    bound += term.at(cells.values[cell]);
    error += term.at(cells.values[cell] + cells.errors[cell]) - term.at(cells.values[cell]);
  }
  if (!row.bound.formula.metrics.empty()) {
    std::vector<std::vector<double>> choices;
    for (const Metric metric : row.bound.formula.metrics)
      choices.push_back(
          {cells.values[cell_of(metric)], cells.values[cell_of(metric)] + cells.errors[cell_of(metric)]});
    const auto [centre, reach] = row.bound.formula.value_and_reach(choices);
    bound = std::isfinite(reach) ? centre : kNoValue;
    error += reach;
  }
  const bool too_high = row.bound.side == Side::kUpper || (row.bound.side == Side::kEqual && value > bound);
  const double larger = too_high ? value : bound;
  const double smaller = too_high ? bound : value;
  Trial trial;
  // Near the limit of divergence, the run that confirms an instance could have no result.
  if (!(std::abs(value) < 1e-6 * problem.divergence_limit) || !std::isfinite(bound) ||
      (larger == 0 && smaller == 0))
    return trial;
  trial.ratio = smaller > 0 ? larger / smaller : larger > smaller ? HUGE_VAL : kNoValue;
  trial.t = problem.checkpoints[row.checkpoint];
  trial.metric = row.metric;
  trial.gap = std::abs(value - bound);
  trial.spread = error * std::sqrt(kReplicatesOfAnInstance);
  // This rises with the ratio, from -1 to 1, whatever the signs. Taking two errors off keeps it from chasing
  // noise.
  const double excess = (larger - smaller - 2 * error) / (std::abs(larger) + std::abs(smaller) + 2 * error);
  trial.score = std::atanh(std::clamp(excess, -1 + 1e-15, 1 - 1e-6)) * 2;
  return trial;
}

Trial failed(Trial::Failure failure, std::string reason) {
  Trial trial;
  trial.failure = failure;
  trial.reason = std::move(reason);
  trial.seconds = 3e-4;
  return trial;
}

}  // namespace

Trial Objective::operator()(const Value& document, SharedDevices& devices, bool simulate) try {
  cores_.acquire();
  std::unique_ptr<std::counting_semaphore<>, void (*)(std::counting_semaphore<>*)> core(
      &cores_, [](auto* cores) { cores->release(); });
  Settings settings = read_settings(with_defaults(document), attachments_, varying_, inputs_);
  settings.automatic = false;  // It takes no pilot.
  // Aiming the twins is most of the set-up, and exact values do not need it.
  const bool weighted = std::exchange(settings.weighted, false);
  SweepPoint point = make_point(settings, inputs_);
  std::vector<ClaimRow> rows = claim_rows(point, claim_.claim);
  std::erase_if(rows, [&](const ClaimRow& row) { return !claim_.names(row); });
  const std::string unmet =
      rows.empty() ? "needs another experiment: see docs/claims.md" : rows.back().bound.unmet;
  std::erase_if(rows, [](const ClaimRow& row) { return !row.bound.unmet.empty(); });
  if (rows.empty()) return failed(Trial::Failure::kUnmet, unmet);
  if (!point.arithmetic.doubt.empty()) return failed(Trial::Failure::kUnmeasurable, point.arithmetic.doubt);

  if (const auto rare = foresee_rare_runs(*point.geometry, *point.problem, point.start_excess_risk)) {
    std::erase_if(rows, [&](const ClaimRow& row) { return row.checkpoint >= rare->checkpoint; });
    if (rows.empty())
      return failed(Trial::Failure::kUnmeasurable,
                    formatted("its mean rests on runs too rare to draw; lower the largest step to {:.2g}",
                              rare->safe_step));
  }

  Cells cells{exact_values(point), std::vector<double>(point.problem->cells())};
  const bool exact =
      !simulate && std::none_of(cells.values.begin(), cells.values.begin() + std::ssize(settings.metrics),
                                [](double value) { return std::isnan(value); });
  settings.weighted = point.settings.weighted = weighted;
  if (!exact && weighted) point = make_point(std::move(settings), inputs_);
  core.reset();
  if (!exact) cells = simulated_cells(point, devices);

  Trial best =
      failed(Trial::Failure::kUnmeasurable, "every run diverged, or its mean rested on a few replicates");
  for (const ClaimRow& row : rows) {
    if (Trial trial = score_row(row, *point.problem, cells); trial.score > best.score)
      best = std::move(trial);
  }
  best.exact = exact;
  best.replicate_seconds = replicate_seconds(point);
  best.seconds = set_up_seconds(point) + (exact ? 0 : kReplicatesOfAnInstance * best.replicate_seconds);
  best.score -= kPenaltyForCost * std::log1p(best.replicate_seconds / 1e-5);
  return best;
} catch (const InputError& error) {
  return failed(Trial::Failure::kInvalid, error.what());
}

}  // namespace twinsgd
