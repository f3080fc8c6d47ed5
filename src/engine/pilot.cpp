#include "engine/pilot.hpp"

#include "engine/costs.hpp"
#include "problem/control_variate.hpp"
#include "theory/interval.hpp"

namespace twinsgd {
namespace {

constexpr u64 kPilotPairs = 64, kPilotOfManyTwins = 16;
/// Choices are weighed at this error, not at target_error, so that tightening that reuses the stored work.
constexpr double kUsualTarget = 0.01;
/// Where one twin needs fewer replicates than this, more twins cannot gain enough to be worth a trial.
constexpr double kFewEnough = 1000;
/// One twin's values have a heavy tail, whose variance a small pilot usually understates by about this.
constexpr double kUnderstated = 1.3;
/// A control variate that leaves more of every variance than this is not worth its time.
constexpr double kMostVarianceLeft = 0.85;
/// A slot that a run draws more times than this, on average, is hit often.
constexpr u64 kManyHits = 16;
/// The model is at its worst on a pool's longest rows. If they are rarer than this, what it leaves is too
/// heavy-tailed for the intervals.
constexpr double kMostRarity = 10;

/// A run of more work than this is cut short, so that a pilot takes about a second at most.
constexpr double kLongestTrial = 1.5e6;
/// With no control variate, a run that was cut by more than this would say too little of the whole.
constexpr double kMostCut = 16;

/// One way to run one part of a point.
struct Option {
  Problem problem;
  double replicates = 0;  ///< That it is expected to need; infinite if the pilot cannot tell.
  double cost = 0;        ///< Of one, in about nanoseconds.
};

double cost_of(const Problem& part) {
  // The definition steps each run alike, and a checkpoint's row costs it about a fifth of a draw.
  const double rows = part.asks_of_base() ? double(part.checkpoints.size()) * part.pool_rows() : 0;
  if (!part.tuned) return part.group * (double(part.draws()) * (1.5 + part.twins) + rows / 5);
  const Method& method = part.method;
  const double each = double(part.draws()) * (0.9 + 0.075 * part.space->d) * cost_of_draw(method);
  const double hits = double(part.draws()) / part.n;
  // Where points are seldom met twice, each step draws its own.
  const double drawing = double(part.draws()) * (hits < 1 || method.order.is<Reshuffle>() ? 5 : 2);
  return part.group * (drawing + each * (1.3 + 0.95 * part.twins) + (600 + 200 * hits) * part.twins);
}

struct CellFit {
  double coefficient = 0, variance_left = 1, replicates = HUGE_VAL;
};

CellFit fit_cell(const PilotCell& cell) {
  const auto& [values, controls] = cell;
  CellFit fit;
  if (!std::isfinite(values.sum() + controls.sum())) return fit;
  fit.coefficient = cell.best_coefficient();
  const Values corrected = values - fit.coefficient * controls;
  const double before = covariance_of(values, values);
  const double after = covariance_of(corrected, corrected);
  if (before > 0) fit.variance_left = after / before;
  const double size = mean_of(std::abs(values));
  if (size == 0) return fit;
  fit.replicates =
      std::max(after / std::pow(kUsualTarget * std::max(std::abs(mean_of(corrected)), size / 2), 2),
               kFewReplicates * mean_of(values * values) / (size * size));
  return fit;
}

/// The part, or a shorter run like it, with any control variate. Its twins aim at the last `tier`
/// checkpoints.
Problem trial_of(Problem part, const std::optional<LinearControl>& control, std::size_t tier,
                 const SweepPoint& point) {
  const double share = kLongestTrial / (double(part.steps()) * point.work_of_update);
  if (share >= 1) {
    if (control) part.linear_control = std::make_shared<LinearControl>(*control);
    return part;
  }
  for (u64 before = 0; u64 & t : part.checkpoints) before = t = std::max(before + 1, u64(double(t) * share));
  const std::vector<u64> aimed(part.checkpoints.end() - std::ptrdiff_t(tier), part.checkpoints.end());
  if (!part.importance.empty()) aim_at(part, aimed, *point.geometry, *point.path);
  if (control)
    part.linear_control =
        std::make_shared<LinearControl>(make_linear_control(part, *point.geometry, *point.path, aimed));
  return part;
}

/// A twin's metric is reported only at the checkpoints of the part's `tier`.
Option try_option(Problem part, std::optional<LinearControl> control, u64 replicates,
                  const std::vector<u64>& tier, const SweepPoint& point, Device& cpu) {
  const std::vector<PilotCell> cells =
      run_pilot(trial_of(part, control, tier.size(), point), replicates, cpu);
  Option option{std::move(part)};
  const Problem& problem = option.problem;
  bool gains = false;
  for (std::size_t cell = 0; cell < problem.cells(); ++cell) {
    const Metric metric = problem.metrics[cell % problem.metrics.size()];
    const bool reported =
        !needs_twins(metric) || problem.checkpoints[cell / problem.metrics.size()] >= tier.front();
    const CellFit fit = reported ? fit_cell(cells[cell]) : CellFit{0, 1, 0};
    if (control) control->coefficients[cell] = fit.coefficient;
    gains = gains || fit.variance_left < kMostVarianceLeft;
    option.replicates = std::max(option.replicates, fit.replicates);
  }
  if (gains && control) option.problem.linear_control = std::make_shared<LinearControl>(std::move(*control));
  option.cost = cost_of(problem);
  return option;
}

using Choice = std::vector<const Option*>;

/// All parts run as many replicates as the neediest. The pilot's figures are rough, so a part that comes
/// close to that counts too.
double work_of(const Choice& choice) {
  double need = 0;
  double cost = 0;
  for (const Option* option : choice) {
    need += std::pow(option->replicates, 4);
    cost += option->cost;
  }
  return std::pow(need, 0.25) * cost;
}

/// One option of each part, found by changing one at a time from each extreme. Where the pilot cannot tell,
/// it is the last.
Choice cheapest_together(const std::vector<std::vector<Option>>& parts) {
  Choice best;
  for (const bool from_last : {true, false}) {
    Choice choice;
    for (const auto& options : parts) choice.push_back(from_last ? &options.back() : &options.front());
    for (std::size_t turn = 0; turn < 3 * parts.size(); ++turn) {
      for (const Option& option : parts[turn % parts.size()]) {
        Choice changed = choice;
        changed[turn % parts.size()] = &option;
        if (work_of(changed) < work_of(choice)) choice = changed;
      }
    }
    if (from_last || work_of(choice) < work_of(best)) best = choice;
  }
  return best;
}

Problem with_one_twin(Problem part) {
  part.chunk /= part.group;
  part.twins = part.group = 1;
  return part;
}

/// For the definition: plain pairs, one weighted twin, and several.
std::vector<Option> options_without_control(const Problem& many, const std::vector<u64>& tier,
                                            const SweepPoint& point, Device& cpu) {
  const Problem one = with_one_twin(many);
  if (double(many.steps()) * point.work_of_update > kMostCut * kLongestTrial) return {{one, 1, cost_of(one)}};
  Problem plain = one;
  plain.importance.clear();
  plain.influence = {};
  return {try_option(plain, {}, 2 * kPilotPairs, tier, point, cpu),
          try_option(one, {}, 2 * kPilotPairs, tier, point, cpu),
          try_option(many, {}, 2 * kPilotOfManyTwins, tier, point, cpu)};
}

void choose_control_and_twins(SweepPoint& point, bool controlled, Device& cpu) {
  const Problem& whole = *point.problem;
  const std::vector<std::vector<u64>> tiers = point.settings.tiers();

  std::vector<std::vector<Option>> parts;
  for (std::size_t i = 0; i < tiers.size(); ++i) {
    Problem many = whole.runs_itself() ? (i == 0 ? whole : *whole.tiers[i - 1]) : *whole.tiers[i];
    // In the definition a twin costs as much as its base.
    if (!whole.tuned && point.settings.chooses_twins) many.twins = ceil_div(many.twins, 2);
    if (!whole.tuned && !controlled) {
      parts.push_back(options_without_control(many, tiers[i], point, cpu));
      continue;
    }
    std::optional<LinearControl> control;
    if (controlled) control = make_linear_control(many, *point.geometry, *point.path, tiers[i]);
    std::vector<Option>& options = parts.emplace_back();
    if (point.settings.chooses_twins && many.twins > 0) {
      options.push_back(try_option(with_one_twin(many), control, kPilotPairs, tiers[i], point, cpu));
      options[0].replicates *= kUnderstated;
      // A short tier's twins cost little, and can spare the long ones many replicates.
      const bool holds_back = i > 0 && 2 * options[0].replicates > parts[0].back().replicates &&
                              cost_of(many) < parts[0].back().cost;
      if (options[0].replicates < kFewEnough && !holds_back) continue;
      // With as many twins as slots, and each slot hit often, they mostly repeat each other. A pilot this
      // small can miss that.
      if (many.n <= u64(many.twins) && many.draws() > kManyHits * many.n) continue;
    }
    options.push_back(try_option(many, control,
                                 std::max(kPilotOfManyTwins, kPilotPairs / std::max(many.twins, 1)), tiers[i],
                                 point, cpu));
  }

  const Choice chosen = cheapest_together(parts);
  const auto problem = std::make_shared<Problem>(whole.runs_itself() ? chosen[0]->problem : whole);
  problem->tiers.clear();
  for (std::size_t i = whole.runs_itself() ? 1 : 0; i < chosen.size(); ++i)
    problem->tiers.push_back(std::make_shared<Problem>(chosen[i]->problem));
  point.problem = problem;
}

bool may_sample(const SweepPoint& point) {
  return may_sample_pool(point.settings, point.problem->space->d, point.problem->pool_rows());
}

}  // namespace

bool needs_pilot(const SweepPoint& point) {
  return may_take_control(point) || may_sample(point) || tries_twins(point.settings);
}

void apply_pilot(SweepPoint& point, Device& cpu) {
  const bool tuned = point.problem->tuned;
  const bool has_long_rows = (tuned || may_take_control(point)) && point.problem->pool_rows() > 0 &&
                             point.geometry->rare_rows().feature_rarity > kMostRarity;
  const bool controlled = may_take_control(point) && !has_long_rows;
  if (may_sample(point)) {
    const auto problem = std::make_shared<Problem>(*point.problem);
    problem->sampled = choose_blocks(point, controlled, cpu);
    if (problem->samples_risks()) problem->gap_baseline.clear();
    point.problem = problem;
  }
  // So small a trial would miss the long rows, for which many twins are needed.
  if (controlled || (tries_twins(point.settings) && !(tuned && has_long_rows)))
    choose_control_and_twins(point, controlled, cpu);
}

}  // namespace twinsgd
