// inspect(): what is known of an experiment without simulating it.
#include "commands/output.hpp"
#include "engine/backends.hpp"
#include "engine/plan.hpp"
#include "kernels/cpu/interruption.hpp"
#include "kernels/cpu/parallel.hpp"

namespace twinsgd {
namespace {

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
  for (std::size_t point = 0; point < plan.sweep().size(); ++point) {
    stop_if_asked();
    const Description description = plan.prepare(point).description;
    Conclusion conclusion = conclude(description, {}, "");
    warnings.add(conclusion);
    if (conclusion.result.status != Status::kInvalid) {
      inspection.pair_steps += plan.pair_steps_of(point);
      add_predictions(description, conclusion.result);
    }
    on_point(inspection.swept_keys, conclusion.result);
  }
  inspection.warnings = warnings.list();
  return inspection;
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
