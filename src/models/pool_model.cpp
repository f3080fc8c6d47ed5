#include "models/pool_model.hpp"

#include "geometry/modes.hpp"
#include "support/format.hpp"
#include "training/network_stepper.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

/// Adds the pool's points, with any test rows after them.
training::Objective with_data(training::Objective objective, std::shared_ptr<const Pool> pool,
                              double lambda) {
  if (pool->test_rows.rows > 0) {
    const auto joined = std::make_shared<Pool>(Pool{pool->rows, pool->targets, {}, {}});
    joined->rows.rows += pool->test_rows.rows;
    joined->rows.values.insert(joined->rows.values.end(), pool->test_rows.values.begin(),
                               pool->test_rows.values.end());
    joined->targets.insert(joined->targets.end(), pool->test_targets.begin(), pool->test_targets.end());
    pool = joined;
  }
  objective.data = [pool](const training::Draws& draws) {
    return pool_data(draws, pool->rows, pool->targets);
  };
  objective.lambda = lambda;
  objective.single_table =
      on_first_use([pool] { return training::network_table<float>(pool->rows, pool->targets); });
  objective.double_table =
      on_first_use([pool] { return training::network_table<double>(pool->rows, pool->targets); });
  return objective;
}

void add_pool(const LoadedModel& loaded, const std::string& outside_theory, Geometry& geometry) {
  const Pool& pool = *loaded.pool;
  const auto space = std::make_shared<Space>();
  space->d = int(loaded.parameters);
  space->untuned = true;
  space->outside_theory = outside_theory;
  space->rows = {loaded.pool, &pool.rows};
  geometry.space = space;
  geometry.pool = loaded.pool;
  geometry.warnings = pool.warnings;
  geometry.facts.input = pool.summary;
  if (loaded.parameters != loaded.d) geometry.facts.input += formatted("; {} parameters", loaded.parameters);
  if (!geometry.meaning_of_P.empty()) geometry.facts.input += "; " + geometry.meaning_of_P;
  geometry.facts.d = double(loaded.d);
  geometry.facts.rows = double(pool.rows.rows);
  if (loaded.spec.points == PointKind::kRowsWithSigns)
    geometry.facts.positives = double(std::ranges::count(pool.targets, 1));
  geometry.held_bytes += 2 * pool.bytes();
}

AtOptimum at_optimum(const PoolFit& fit) {
  return {DiagonalOrDense::dense(fit.hessian), DiagonalOrDense::dense(fit.gradient_covariance)};
}

Modes modes_at_optimum(const PoolFit& fit, const Frame& frame) {
  const DiagonalOrDense root = frame.P.factor();
  // Where P has H's eigenvectors, as it does by default, H is diagonal in this basis and needs no product.
  const DiagonalOrDense of_H = frame.P_on_axes_of_H ? DiagonalOrDense::diagonal(frame.s.cwiseSqrt())
                                                    : root.transposed() * frame.H.factor();
  return modes_in_basis(
      at_optimum(fit), root,
      {of_H, DiagonalOrDense::identity(root.size()), DiagonalOrDense::diagonal(frame.P.values.cwiseSqrt())},
      fit.lambda * frame.P.values.minCoeff());
}

}  // namespace

ModelEntry pool_entry(const char* name, PointKind points, Geometry (*build)(const LoadedModel&)) {
  ModelEntry entry{
      name,
      points,
      {"data", "test_data", "lambda", "resampling", "standardize", "intercept", "label", "drop", "keep",
       "categorical", "missing", "missing_values", "index_base", "header", "delimiter", "decimal"},
      {{"model.lambda", "0.01"},
       {"model.standardize", "false"},
       {"model.intercept", "false"},
       {"model.missing", "error"}},
      build};
  if (points == PointKind::kRowsWithSigns) entry.keys.emplace_back("positive");
  if (points == PointKind::kRowsWithTargets) entry.keys.emplace_back("center_target");
  return entry;
}

Geometry geometry_of_loss(const LoadedModel& loaded, const std::string& lacks_H, MakeModel model) {
  using Kind = PreconditionerSpec::Kind;
  const PreconditionerSpec& P = loaded.preconditioner;
  if (!P.is_from_sample() && (P.normalize || (P.kind != Kind::kIdentity && P.kind != Kind::kMatrix))) {
    throw InputError(
        formatted("{} needs H or the optimum{}, but {}; give a matrix, or estimate P from the sample",
                  P.where, P.normalize ? " to be normalised" : "", lacks_H));
  }
  training::Objective objective{{}, std::move(model)};
  if (P.kind == Kind::kMatrix) {
    const Spectrum given = make_matrix(P.matrix, Eigen::Index(loaded.parameters));
    objective.P = make_map(given.matrix());
    objective.norm_factors[kStabilityPinv] = make_map(given.factor(-0.5));
  }

  Geometry geometry;
  geometry.lacks_H = lacks_H;
  geometry.meaning_of_P = meaning_of(P, {});
  add_pool(loaded, "needs H and the optimum, but " + lacks_H, geometry);
  geometry.objective = on_first_use([objective, pool = loaded.pool, lambda = loaded.spec.pool.lambda] {
    return with_data(objective, pool, lambda);
  });
  // The twins are aimed as if no step were ever forgotten.
  geometry.modes = geometry.adaptive_modes = on_first_use([] { return Modes{{0}, {{{1}, {1}, {1}}}, {1}}; });
  geometry.gradient_size = 1;
  geometry.start_at = [](const std::vector<double>& x) {
    return Start{x, 0, std::make_shared<Path>(), 0, x};
  };
  return geometry;
}

Geometry fitted_geometry(const LoadedModel& loaded, const std::shared_ptr<const PoolFit>& fit,
                         const std::shared_ptr<const Frame>& frame, std::string_view bound,
                         const training::Objective& losses) {
  Geometry geometry = frame_geometry(*frame, fit->lambda / fit->H.values.maxCoeff(), fit->beta);
  geometry.meaning_of_P = meaning_of(loaded.preconditioner, bound);
  add_pool(loaded,
           bound.empty()
               ? formatted("needs Assumption 4.2, but the gradient covariance of {} has no bound over all x",
                           loaded.spec.kind->name)
               : "",
           geometry);
  geometry.objective = on_first_use([losses, fit, frame] {
    training::Objective objective = with_data(losses, fit->pool, fit->lambda);
    add_norms(objective, *frame);
    objective.least_risk = fit->f_star;
    return objective;
  });
  geometry.facts.f_star = fit->f_star;
  geometry.facts.optimum_norm = fit->optimum.norm();
  geometry.facts.effective_dimension_at_optimum = fit->effective_dimension;
  geometry.modes = on_first_use([fit, frame] { return modes_at_optimum(*fit, *frame); });
  geometry.gradient_size = gradient_size_of(fit->gradient_covariance.diagonal());
  geometry.adaptive_modes =
      on_first_use([fit, frame] { return adaptive_modes_at(at_optimum(*fit), *frame); });
  return geometry;
}

}  // namespace twinsgd
