#include "engine/description.hpp"

#include "problem/rare_rows.hpp"
#include "support/format.hpp"
#include "theory/claims.hpp"
#include "theory/exact.hpp"
#include "theory/interval.hpp"
#include "theory/verdict.hpp"

namespace twinsgd {
namespace {

std::size_t checkpoints_before_divergence(const Description& description, const std::vector<Moments>& cells) {
  const auto diverged =
      std::find_if(cells.begin(), cells.end(), [](const Moments& cell) { return std::isnan(cell.mean); });
  return std::size_t(diverged - cells.begin()) / description.metrics.size();
}

double rounding_of(const Description& description, const std::vector<Moments>& cells, std::size_t i) {
  const double rounding =
      description.rounding.empty() ? 0 : description.rounding[i] * cells[i].absolute_sum / cells[i].count;
  // The bound is several times the usual error, so up to here it leaves the coverage as it is.
  return rounding > standard_error(cells[i]) / 2 ? rounding : 0;
}

/// The ratio is 1 where one replicate carries all of the variance, and tends to 0 for light tails.
std::string heavy_tail(const Description& description, const std::vector<Moments>& cells) {
  for (std::size_t i = 0; description.may_be_chaotic && i < cells.size(); ++i) {
    if (!(std::abs(cells[i].m3) > std::pow(cells[i].m2, 1.5) / 3) ||
        effective_replicates(cells[i]) < kFewReplicates)
      continue;
    const std::size_t metrics = description.metrics.size();
    return formatted(
        "a few replicates carry most of the variance of {} at t = {}, so the intervals cannot be trusted; "
        "raise "
        "replicates, or lower the step size",
        name_of(description.metrics[i % metrics]), description.checkpoints[i / metrics]);
  }
  return {};
}

/// Why none of the point's intervals can be trusted; or empty.
std::string doubt_about(const Description& description, const std::vector<Moments>& cells) {
  const double replicates = cells[0].count;
  if (!description.doubt.empty()) return description.doubt;
  if (replicates >= description.least_replicates) return heavy_tail(description, cells);
  return formatted(
      "a few rows of the pool outweigh the rest, most of all row {}, and {:.0f} replicates draw them too "
      "seldom, so the intervals cannot be trusted; raise replicates to {:.0f} or more, or rescale those rows",
      description.rarest_row + 1, replicates, description.least_replicates);
}

void add_estimates(const Description& description, const std::vector<Moments>& cells, std::size_t sound,
                   PointResult& result) {
  const std::size_t metrics = description.metrics.size();
  const double quantile = upper_quantile(0.025, cells[0].count);
  result.estimates.reserve(sound * metrics);
  for (std::size_t i = 0; i < sound * metrics; ++i) {
    const Moments& cell = cells[i];
    const Interval interval = hall_interval(cell, quantile);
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
      {}, upper_quantile(kVerdictLevel, cells[0].count), description.facts.precision == "f32" ? 1e-5 : 1e-12};
  measured.trusted = doubt_about(description, cells).empty();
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
  description.key = stored_key(point, inputs);
  description.facts = point.geometry->facts;
  description.facts.precision = point.problem->precision == Precision::kDouble ? "f64" : "f32";
  description.facts.sample_size = double(settings.n);
  description.facts.updates = double(settings.steps());
  description.chunk = point.problem->chunk;
  description.replicates = settings.replicates;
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
  description.may_be_chaotic =
      settings.method.linear_rule(0).adaptive || !has_bounded_noise(settings.model.kind);
  description.doubt = point.arithmetic.doubt;
  description.least_replicates = replicates_for_rare_rows(*point.geometry, *point.problem, settings.weighted);
  if (description.least_replicates > 0) description.rarest_row = point.geometry->rare_rows().largest;
  description.claims = claim_rows(point);
  description.warnings = settings.warnings;
  description.warnings.insert(description.warnings.end(), point.geometry->warnings.begin(),
                              point.geometry->warnings.end());
  return description;
}

double worst_error(const Description& description, const std::vector<Moments>& cells) {
  double worst = 0;
  for (const Moments& cell : cells) {
    if (std::isnan(cell.mean)) return kNoValue;
    worst = std::max(worst, relative_error(cell, description.weighted));
  }
  const bool too_soon = !cells.empty() && cells[0].count < description.least_replicates;
  return too_soon || !heavy_tail(description, cells).empty() ? HUGE_VAL : worst;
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
  if (cells.empty()) return conclusion;

  const std::size_t sound = checkpoints_before_divergence(description, cells);
  add_estimates(description, cells, sound, result);
  add_verdicts(description, cells, sound, result);
  if (!unfinished.empty()) return conclusion;
  if (sound < description.checkpoints.size()) {
    mark(Status::kDiverged, "diverged",
         formatted("diverged by t = {}; {}", description.checkpoints[sound],
                   description.doubt.empty() ? "lower the step size" : description.doubt));
    return conclusion;
  }
  const std::string doubt = doubt_about(description, cells);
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
