#include "engine/description.hpp"

#include <set>

#include "engine/trust.hpp"
#include "geometry/pool.hpp"
#include "problem/rare_events.hpp"
#include "support/format.hpp"
#include "theory/claims.hpp"
#include "theory/exact.hpp"
#include "theory/interval.hpp"
#include "theory/verdict.hpp"

namespace twinsgd {
namespace {

/// How far a control variate's tables, in f32, can put its mean from its expectation.
constexpr double kRoundingOfControl = 2e-6;

std::string estimator_text(const SweepPoint& point, bool stops_apart) {
  const Problem& whole = *point.problem;
  std::set<int> twins;
  bool controlled = whole.linear_control != nullptr;
  bool weighted = whole.runs_itself() && !whole.importance.empty();
  if (whole.runs_itself()) twins.insert(whole.twins);
  for (const auto& tier : whole.tiers) {
    twins.insert(tier->twins * tier->group);
    controlled = controlled || tier->linear_control;
    weighted = weighted || !tier->importance.empty();
  }
  const std::string text = whole.twins == 0
                               ? "no twins"
                               : formatted("{}, {} twin{}", weighted ? "weighted" : "plain",
                                           joined(twins, " or "), *twins.rbegin() > 1 ? "s" : "");
  return text + (controlled ? ", control variate" : "") + (whole.sampled ? ", sampled pool" : "") +
         (stops_apart ? ", risks stopped apart" : "");
}

double rounding_of(const Description& description, const std::vector<Moments>& cells, std::size_t i) {
  const double rounding =
      description.rounding.empty() ? 0 : description.rounding[i] * cells[i].absolute_sum / cells[i].count;
  // The bound is several times the usual error, so up to here it leaves the coverage as it is.
  return rounding > standard_error(cells[i]) / 2 ? rounding : 0;
}

void add_estimates(const Description& description, const std::vector<Moments>& cells, std::size_t sound,
                   PointResult& result) {
  const std::size_t metrics = description.metrics.size();
  std::vector<double> quantiles(metrics);
  for (std::size_t i = 0; i < metrics; ++i)
    quantiles[i] = i > 0 && cells[i].count == cells[i - 1].count ? quantiles[i - 1]
                                                                 : upper_quantile(0.025, cells[i].count);
  result.estimates.reserve(sound * metrics);
  for (std::size_t i = 0; i < sound * metrics; ++i) {
    const Moments& cell = cells[i];
    const Interval interval = hall_interval(cell, quantiles[i % metrics]);
    const double rounding = rounding_of(description, cells, i);
    result.estimates.push_back({description.checkpoints[i / metrics],
                                std::string(name_of(description.metrics[i % metrics])), cell.mean,
                                standard_error(cell), interval.low - rounding, interval.high + rounding,
                                u64(cell.count), effective_replicates(cell), description.exact[i]});
  }
}

void add_verdicts(const Description& description, const std::vector<Moments>& cells, std::size_t sound,
                  PointResult& result) {
  const std::size_t metrics = description.metrics.size();
  Measured measured{
      {}, upper_quantile(kVerdictLevel, fewest_replicates(cells)), usual_rounding(description.in_f32)};
  measured.trusted = doubt_about(description, cells, sound).empty();
  result.claims.reserve(description.claims.size());
  for (const ClaimRow& row : description.claims) {
    if (row.checkpoint >= sound && row.bound.unmet.empty()) continue;
    for (std::size_t i = 0; i < metrics; ++i) {
      measured.moments[description.metrics[i]] = &cells[row.checkpoint * metrics + i];
      measured.more_rounding[description.metrics[i]] =
          rounding_of(description, cells, row.checkpoint * metrics + i);
    }
    Judgement& judgement = result.claims.emplace_back(judge(row.bound, row.metric, measured));
    judgement.t = description.checkpoints[row.checkpoint];
    judgement.claim = row.claim;
    judgement.form = row.form;
    judgement.metric = name_of(row.metric);
    if (row.checkpoint >= sound) judgement.mean = kNoValue;
  }
}

/// Names the interval that rests on the fewest replicates, if they are too few.
std::string few_replicates(const Description& description, const std::vector<Estimate>& estimates) {
  const Estimate* worst = nullptr;
  for (const Estimate& estimate : estimates) {
    const bool exactly_zero = estimate.effective_replicates == 0 && estimate.exact == 0;
    if (!exactly_zero && (worst == nullptr || estimate.effective_replicates < worst->effective_replicates))
      worst = &estimate;
  }
  if (worst == nullptr || worst->effective_replicates >= kFewReplicates) return {};
  const double enough = std::ceil(1.5 * kFewReplicates * double(worst->replicates) /
                                  std::max(worst->effective_replicates, 1.0));
  return formatted(
      "{} at t = {} has only {:.0f} effective replicates, so its interval cannot be trusted; {}raise "
      "replicates to {:.0f} or more",
      worst->metric, worst->t, std::floor(worst->effective_replicates),
      description.weighted ? "" : "set estimator = \"weighted\", or ", enough);
}

}  // namespace

Description describe(const SweepPoint& point, Inputs& inputs) {
  const Settings& settings = point.settings;
  Description description;
  description.key = key_of(point.settings, inputs).text;
  description.facts = point.geometry->facts;
  description.in_f32 = point.problem->precision != Precision::kDouble;
  description.facts.precision = description.in_f32 ? "f32" : "f64";
  description.facts.sample_size = double(settings.n);
  description.facts.updates = double(settings.steps());
  description.facts.batch_size = settings.method.batch;
  description.chunk = point.problem->chunk;
  description.replicates = settings.replicates;
  if (settings.chooses_replicates && settings.target_error == 0) description.first_look = kUsualReplicates;
  description.target_error = settings.target_error;
  description.weighted = settings.weighted || settings.twins_in_use() == 0;
  description.checkpoints = settings.checkpoints;
  description.metrics = settings.metrics;
  description.exact = exact_values(point);
  for (std::size_t cell = 0; cell < description.exact.size(); ++cell) {
    // Before a warm-up's first step, no twin can have left its base.
    const std::size_t metrics = settings.metrics.size();
    if (needs_twins(settings.metrics[cell % metrics]) &&
        point.problem->schedule.total(0, settings.checkpoints[cell / metrics]) == 0)
      description.exact[cell] = 0;
  }
  description.rounding = point.arithmetic.rounding;
  const bool tries_control = may_take_control(point);
  if (tries_control) {
    description.rounding.resize(description.exact.size());
    for (double& rounding : description.rounding) rounding = std::max(rounding, kRoundingOfControl);
  }
  description.may_be_chaotic = !settings.has_tuned_parts() || settings.method.linear_rule(0).adaptive ||
                               !has_bounded_noise(point.problem->space->model);
  description.may_be_singular = settings.preconditioner.is_from_sample();
  description.doubt = point.arithmetic.doubt;
  const NeededReplicates needed =
      replicates_for_rare_rows(*point.geometry, *point.problem, settings.weighted, point.start_excess_risk);
  description.least_replicates = needed.replicates;
  if (point.geometry->pool) description.rarest_row = point.geometry->pool->number_of(needed.row) - 1;
  if (const auto rare = foresee_rare_runs(*point.geometry, *point.problem, point.start_excess_risk)) {
    description.supported = rare->checkpoint;
    description.safe_step = rare->safe_step;
  }
  description.stops_apart = settings.automatic && settings.weighted && settings.target_error > 0 &&
                            !tries_control && !tries_twins(settings) && point.problem->twins > 1 &&
                            point.problem->asks_of_base();
  description.facts.estimator = estimator_text(point, description.stops_apart);
  description.claims = claim_rows(point);
  description.warnings = point.geometry->warnings;
  return description;
}

std::vector<PointPart> parts_of(const Description& description) {
  std::vector<PointPart> parts(description.stops_apart ? 2 : 1, description);
  if (!description.stops_apart) return parts;
  parts[0].key += "; base";
  std::erase_if(parts[0].metrics, needs_twins);
  parts[1].key += "; twins";
  std::erase_if(parts[1].metrics, std::not_fn(needs_twins));
  return parts;
}

std::vector<Moments> joined_cells(const Description& description,
                                  const std::vector<std::vector<Moments>>& parts) {
  if (parts.size() == 1) return parts[0];
  std::vector<Moments> cells;
  std::array<std::size_t, 2> next = {};
  for (std::size_t i = 0; !parts[0].empty() && !parts[1].empty() && i < parts[0].size() + parts[1].size();
       ++i) {
    const int part = needs_twins(description.metrics[i % description.metrics.size()]) ? 1 : 0;
    cells.push_back(parts[part][next[part]++]);
  }
  return cells;
}

Conclusion conclude(const Description& description, const std::vector<Moments>& cells,
                    const std::string& unfinished) {
  Conclusion conclusion{{description.point, description.swept, Status::kOk, {}, description.facts, {}, {}},
                        {}};
  PointResult& result = conclusion.result;
  const auto mark = [&](Status status, const char* topic, const std::string& reason) {
    result.status = status;
    result.reason += (result.reason.empty() ? "" : ". Also, ") + reason;
    if (status != Status::kPartial) conclusion.warnings.push_back({topic, reason});
  };
  for (const std::string& warning : description.warnings) conclusion.warnings.push_back({{}, warning});
  if (!description.fault.empty()) {
    mark(Status::kInvalid, "invalid", description.fault);
    return conclusion;
  }
  if (!unfinished.empty()) mark(Status::kPartial, "", unfinished);
  const SoundCheckpoints sound = sound_checkpoints(description, cells);
  if (!cells.empty()) {
    add_estimates(description, cells, sound.count, result);
    add_verdicts(description, cells, sound.count, result);
  }
  if (!unfinished.empty()) return conclusion;
  if (sound.status != Status::kOk) mark(sound.status, name_of(sound.status), sound.reason);
  if (sound.status != Status::kOk || cells.empty()) return conclusion;
  const std::string doubt = doubt_about(description, cells, sound.count);
  if (!doubt.empty()) mark(Status::kOk, description.doubt.empty() ? "rare values" : "precision", doubt);
  if (const double error = worst_error(description, cells);
      description.target_error > 0 && error > description.target_error) {
    mark(Status::kOk, "ceiling",
         formatted("the ceiling of {} replicates came before target_error = {}{}; raise replicates",
                   description.replicates, description.target_error,
                   std::isfinite(error) ? formatted(" (the worst error is {:.3g})", error) : ""));
  }
  if (const std::string few = few_replicates(description, result.estimates); !few.empty() && doubt.empty())
    mark(Status::kOk, "few", few);
  return conclusion;
}

}  // namespace twinsgd
