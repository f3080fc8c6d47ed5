#include "models/pool_model.hpp"
#include "geometry/frame.hpp"
#include "geometry/pool.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {

ModelEntry pool_entry(const char* name, bool classes, Geometry (*build)(const LoadedModel&)) {
  return {name,
          classes ? ModelEntry::kRowsWithClasses : ModelEntry::kRowsWithTargets,
          {"data", "lambda", "resampling", "standardize", "intercept", "label", "drop", "keep", "categorical",
           "missing", "missing_values", "index_base", "header", "delimiter", "decimal",
           classes ? "positive" : "center_target"},
          {{"model.lambda", "0.01"},
           {"model.standardize", "false"},
           {"model.intercept", "false"},
           {"model.missing", "error"}},
          build};
}

training::Objective pool_objective(const std::shared_ptr<const Pool>& pool, double lambda) {
  return {[pool](const training::Draws& draws) { return pool_data(draws, pool->rows, pool->targets); },
          {},
          lambda};
}

void describe_pool(const LoadedModel& loaded, Geometry& geometry) {
  const Pool& pool = *loaded.pool;
  geometry.warnings = pool.warnings;
  geometry.facts.input = pool.summary;
  geometry.facts.d = double(loaded.d);
  geometry.facts.rows = double(pool.rows.rows);
  if (loaded.spec.kind->has_classes()) geometry.facts.positives = double(std::ranges::count(pool.targets, 1));
}

Geometry geometry_of_loss(const LoadedModel& loaded, int parameters,
                          decltype(training::Objective::model) model) {
  if (loaded.preconditioner.kind != PreconditionerSpec::Kind::kIdentity || loaded.preconditioner.normalize)
    throw InputError(loaded.preconditioner.where + " needs an H, which this model lacks; remove it");
  const auto space = std::make_shared<Space>();
  space->d = parameters;
  space->untuned = true;
  space->rows = {loaded.pool, &loaded.pool->rows};

  Geometry geometry;
  geometry.space = space;
  describe_pool(loaded, geometry);
  training::Objective objective = pool_objective(loaded.pool, loaded.spec.pool.lambda);
  objective.model = std::move(model);
  geometry.objective = on_first_use([objective] { return objective; });
  // The twins are aimed as if no step were ever forgotten.
  geometry.modes = geometry.adaptive_modes = on_first_use([] { return Modes{{0}, {{{1}, {1}, {1}}}, {1}}; });
  geometry.gradient_size = 1;
  geometry.start_at = [](const std::vector<double>& x) {
    return Start{x, 0, std::make_shared<Path>(), 0, x};
  };
  return geometry;
}

}  // namespace twinsgd
