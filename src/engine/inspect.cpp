// inspect(): what is known of an experiment without simulating it.
#include "engine/output.hpp"
#include "engine/plan.hpp"

namespace twinsgd {

Inspection inspect(const Experiment& experiment) {
  Plan plan(experiment);
  plan.require_a_valid_point();
  Inspection inspection;
  inspection.swept_keys = plan.sweep().keys();
  Warnings warnings(!inspection.swept_keys.empty());
  for (std::size_t point = 0; point < plan.sweep().size(); ++point) {
    const Description description = plan.prepare(point).description;
    Conclusion conclusion = conclude(description, {}, "");
    warnings.add(conclusion);
    PointResult& result = inspection.points.emplace_back(std::move(conclusion.result));
    if (result.status == Status::kInvalid) continue;
    inspection.pair_steps += plan.pair_steps_of(point);
    for (std::size_t cell = 0; cell < description.exact.size(); ++cell) {
      Estimate& estimate = result.estimates.emplace_back();
      estimate.t = description.checkpoints[cell / description.metrics.size()];
      estimate.metric = metric_names()[description.metrics[cell % description.metrics.size()]];
      estimate.replicates = description.replicates;
      estimate.exact = description.exact[cell];
    }
    for (const ClaimRow& row : description.claims) {
      const Bound& bound = row.bound;
      result.claims.push_back(
          {description.checkpoints[row.checkpoint], row.claim, row.form,
           std::string(metric_names()[row.metric]), bound.terms.empty() ? bound.value : kNoValue, kNoValue,
           bound.unmet.empty() ? Verdict::kInconclusive : Verdict::kNotApplicable, bound.unmet, bound.side});
    }
  }
  inspection.warnings = warnings.list();
  return inspection;
}

}  // namespace twinsgd
