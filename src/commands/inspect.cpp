// inspect() and exact_best(): what is known of an experiment without simulating it.
#include "commands/output.hpp"
#include "compare/winners.hpp"
#include "engine/backends.hpp"
#include "engine/plan.hpp"
#include "engine/workers.hpp"
#include "kernels/core/interruption.hpp"
#include "kernels/cpu/parallel.hpp"
#include "support/format.hpp"
#include "theory/exact.hpp"

namespace twinsgd {
namespace {

/// Works the points out on every core, and hands each result to `take` in their order.
template <class Work, class Take>
void for_each_point(std::size_t points, const std::function<bool()>& should_stop, Work work, Take take) {
  const int cores = thread_count(0);
  const std::size_t at_once = std::size_t(32) * cores;
  for (std::size_t first = 0; first < points; first += at_once) {
    std::vector<decltype(work(0))> results(std::min(at_once, points - first));
    std::atomic<std::size_t> next = 0;
    JobSignals signals;
    const auto take_turns = [&](std::size_t) {
      const SetUpCores shared(cores);
      for (std::size_t i = next++; i < results.size() && !signals.stop; i = next++)
        results[i] = work(first + i);
    };
    run_workers(std::min<std::size_t>(cores, results.size()), signals, take_turns,
                [&] { return !(should_stop && should_stop()); });
    if (signals.stop) throw Interrupted();
    for (const auto& result : results) take(result);
  }
}

/// Its estimates are the compared metric's exact values: at the first update that reaches the level, and at
/// the last.
PointResult exact_result(Plan& plan, std::size_t index) {
  const CompareSpec& spec = *plan.compare();
  PointResult result;
  result.point = index;
  result.status = Status::kInvalid;
  SweepPoint point;
  try {
    Settings settings = plan.sweep().settings_at(index, plan.inputs());
    settings.is_simulated = settings.weighted = settings.automatic = false;
    settings.precision = Settings::PrecisionChoice::kF64;
    settings.checkpoints = {settings.steps()};
    settings.metrics = {spec.metric};
    point = make_point(std::move(settings), plan.inputs());
  } catch (const InputError&) {
    return result;
  }
  const double last = exact_values(point)[0];
  const bool has_values = has_exact_values(*point.problem) && spec.metric != kDistance;
  if (has_values && !(std::abs(last) <= point.problem->divergence_limit)) return result;
  const double steps = !has_values  ? kNoValue
                       : spec.reach ? first_update_at_most(point, *spec.reach)
                                    : HUGE_VAL;
  if (std::isnan(steps))
    throw InputError(
        formatted("--best needs exact values, and point {} has none for {}. They need the quadratic model, "
                  "SGD with or without momentum, and a run that is not huge; use `twinsgd run`",
                  index, name_of(spec.metric)));
  result.status = Status::kOk;
  const auto add = [&](u64 t, double value) {
    result.estimates.push_back({t, name_of(spec.metric), value, 0, value, value, 1});
  };
  if (std::isfinite(steps)) add(u64(steps), *spec.reach);
  add(point.problem->steps(), last);
  return result;
}

void add_predictions(const Description& description, PointResult& result) {
  for (std::size_t cell = 0; cell < description.exact.size(); ++cell) {
    Estimate& estimate = result.estimates.emplace_back();
    estimate.t = description.checkpoints[cell / description.metrics.size()];
    estimate.metric = name_of(description.metrics[cell % description.metrics.size()]);
    estimate.replicates = description.planned_replicates();
    estimate.exact = description.exact[cell];
  }
  for (const ClaimRow& row : description.claims) {
    const Bound& bound = row.bound;
    result.claims.push_back({description.checkpoints[row.checkpoint], row.claim, row.form,
                             std::string(name_of(row.metric)), bound.terms.empty() ? bound.value : kNoValue,
                             kNoValue, bound.unmet.empty() ? Verdict::kInconclusive : Verdict::kNotApplicable,
                             bound.unmet, bound.side});
  }
}

}  // namespace

std::optional<Inspection> inspect_each(const Experiment& experiment, const InspectPoint& on_point,
                                       const std::function<bool()>& should_stop) try {
  const Interruptible interruptible(should_stop);
  const SetUpCores cores(thread_count(0));
  Plan plan(experiment, false);
  plan.require_a_valid_point();
  Inspection inspection;
  inspection.swept_keys = plan.sweep().keys();
  Warnings warnings(!inspection.swept_keys.empty());
  const auto describe_point = [&](std::size_t point) {
    return std::pair(plan.prepare(point).description, plan.pair_steps_of(point));
  };
  for_each_point(plan.sweep().size(), should_stop, describe_point, [&](const auto& described) {
    const Description& description = described.first;
    Conclusion conclusion = conclude(description, {}, "");
    warnings.add(conclusion.result.point, conclusion.warnings);
    if (conclusion.result.status != Status::kInvalid) {
      inspection.pair_steps += described.second;
      add_predictions(description, conclusion.result);
    }
    on_point(inspection.swept_keys, conclusion.result);
  });
  inspection.warnings = warnings.list();
  return inspection;
} catch (const Interrupted&) {
  return std::nullopt;
}

ProblemMatrices problem_at(const Experiment& experiment, std::size_t point) {
  const SetUpCores cores(thread_count(0));
  const Sweep sweep(experiment);
  if (point >= sweep.size())
    throw InputError(
        formatted("there is no point {}; they are numbered from 0 to {}", point, sweep.size() - 1));
  Inputs inputs;
  LoadedModel model = sweep.settings_at(point, inputs).load_model(inputs);
  model.skips_H = false;
  const std::shared_ptr<const Geometry> geometry = inputs.geometry(model);
  if (!geometry->lacks_H.empty()) return {};
  ProblemMatrices matrices = geometry->matrices();
  matrices.optimum = {1, model.parameters, geometry->start_at({}).x};
  return matrices;
}

std::optional<Comparison> exact_best(const Experiment& experiment,
                                     const std::function<bool()>& should_stop) try {
  const Interruptible interruptible(should_stop);
  const SetUpCores cores(thread_count(0));
  Plan plan(experiment, false);
  if (!plan.compare())
    Field(experiment.document(), "")["compare"].fail(
        "must say what is best; add a [compare] table with its metric");
  plan.require_a_valid_point();
  Winners winners(*plan.compare(), plan.sweep());
  for_each_point(
      plan.sweep().size(), should_stop, [&](std::size_t point) { return exact_result(plan, point); },
      [&](const PointResult& result) { winners.add(result); });
  std::vector<GridReview> grids;
  Comparison comparison = winners.begin_comparison(plan.inputs(), grids);
  const auto exactly = [](double value) {
    return std::isnan(value) ? MeanWithError() : MeanWithError{value, 0, value, value};
  };
  auto row = comparison.rows.begin();
  for (const Winner& winner : winners.rows()) {
    if (!plan.compare()->baseline.empty())
      row->difference = exactly(winner.mean - winners.baseline_of(winner).mean);
    row++->value = exactly(winner.mean);
  }
  return comparison;
} catch (const Interrupted&) {
  return std::nullopt;
}

Inspection inspect(const Experiment& experiment) {
  std::vector<PointResult> points;
  Inspection inspection =
      *inspect_each(experiment, [&](const auto&, const PointResult& point) { points.push_back(point); });
  inspection.points = std::move(points);
  return inspection;
}

}  // namespace twinsgd
