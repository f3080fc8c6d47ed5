// A linear predictor with a ridge, on a pool, for any loss. With P = V diag(p) V^T, it is simulated in
// w = p^-1/2 V^T x, where P costs nothing. A rule that must see the user's coordinates is simulated in those.

#include "document/store_text.hpp"
#include "geometry/pool.hpp"
#include "geometry/pool_path.hpp"
#include "models/pool_model.hpp"
#include "support/format.hpp"
#include "training/losses.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

Basis basis_of_P(const Frame& frame) { return {frame.P.factor(), frame.P.factor(-0.5).transposed()}; }

/// Margins in the user's coordinates can cancel, which costs a risk up to |a| / sqrt(lambda) roundings.
bool is_sparse(const PoolFit& fit) {
  const auto rows = view_of(fit.pool->rows);
  const auto cost = double((rows.array() != 0).count() + 24 * rows.rows() + rows.cols() * rows.cols());
  return cost < 0.6 * double(rows.size()) && rows.rowwise().squaredNorm().maxCoeff() < 1e5 * fit.lambda;
}

/// The geometry's space, as the tuned steppers need it.
std::shared_ptr<Space> tuned_space(const Space& untuned, const LoadedModel& loaded,
                                   const std::shared_ptr<const PoolFit>& fit, const Frame& frame,
                                   const Basis& basis) {
  const std::vector<double> ones(loaded.d, 1);
  auto space = std::make_shared<Space>(untuned);
  space->untuned = false;
  space->model = *loaded.spec.kind->tuned;
  const bool on_axes_of_H = frame.P_on_axes_of_H && !loaded.user_coordinates;
  space->norms[kStabilityH] =
      on_axes_of_H ? Norm{to_std(frame.s), {}} : make_norm(basis.from.transposed() * fit->H.factor());
  if (loaded.user_coordinates) {
    // A multiple of the identity is kept exactly diagonal, whatever its eigenvectors.
    const bool scalar = frame.P.values.minCoeff() == frame.P.values.maxCoeff();
    const Spectrum P = scalar ? Spectrum{frame.P.values, basis.from} : frame.P;
    space->curvature.assign(loaded.d, fit->lambda);
    space->norms[kStabilityPinv] = make_norm(P.factor(-0.5));
    space->norms[kStabilityI] = {ones, {}};
    space->rule_maps[kFromRule] = make_map(frame.P.matrix());
  } else {
    space->curvature = to_std(Vector(fit->lambda * frame.P.values));
    space->norms[kStabilityPinv] = {ones, {}};
    space->norms[kStabilityI] = {to_std(frame.P.values), {}};
  }
  space->sparse = is_sparse(*fit);
  const bool turned = on_axes_of_H && fit->rows_in_eigenbasis && !space->sparse;
  space->rows = turned ? fit->rows_in_eigenbasis : std::shared_ptr<const Array>(fit->pool, &fit->pool->rows);
  space->targets = fit->pool->targets;
  space->transform = make_map(turned ? DiagonalOrDense::diagonal(frame.P.values.cwiseSqrt()) : basis.from);
  space->optimum = to_std(basis.to * fit->optimum);
  space->margins = to_std(fit->margins);
  space->inverse_hessian = on_first_use(
      [fit, to = basis.to] { return to_std(gram(product(fit->inverse_root, to.transposed().matrix()))); });
  return space;
}

/// A row's gradient is its residual times the row, so this bounds the covariance at every x.
Spectrum noise_bound(const PoolFit& fit) {
  return {fit.A.values * std::pow(fit.losses.largest_residual, 2), fit.A.vectors};
}

Spectrum noise_at_optimum(const PoolFit& fit) {
  Spectrum Sigma = decompose(DiagonalOrDense::dense(fit.gradient_covariance));
  Sigma.values = Sigma.values.cwiseMax(0);
  return Sigma;
}

/// `squares` are the squared lengths of the rows' updates for a residual of 1.
RareRows rare_rows_of(const PoolFit& fit, const Vector& squares) {
  const Eigen::ArrayXd residuals = fit.losses.residuals(fit.margins).array().square();
  const RareRows by_length = find_rare_rows(to_std(squares));
  const Vector usual_or_own = residuals + residuals.mean();
  // Where residuals have a bound, any row's can reach it. Near the optimum, only those of a rare class do.
  const bool bounded = std::isfinite(fit.losses.largest_residual);
  const RareRows far =
      bounded ? by_length : find_rare_rows(to_std(Vector(squares.cwiseProduct(usual_or_own))));
  const RareRows near = bounded ? find_rare_rows(to_std(usual_or_own)) : far;
  return {far.one_in, far.largest, by_length.one_in, near.one_in, near.largest};
}

PopulationCurvature population_of(const PoolFit& fit) {
  const auto in_output = [&fit](training::CurvatureKind kind) {
    const double mean = kind == training::CurvatureKind::kHessian
                            ? fit.losses.curvatures(fit.margins).mean()
                            : fit.losses.residuals(fit.margins).squaredNorm() / double(fit.margins.size());
    return DiagonalOrDense::diagonal(Vector::Constant(1, mean));
  };
  return {[&fit](training::CurvatureKind kind) { return DiagonalOrDense::dense(fit.curvature(kind)); },
          fit.lambda, in_output, fit.A};
}

/// `bound` is as for fitted_geometry().
Geometry build_linear_predictor(const LoadedModel& loaded, const RowLosses& losses, std::string_view bound,
                                const training::MarginLoss& loss) {
  const MakeModel model = [loss](training::Operations&) { return training::linear_predictor(loss); };
  if (loaded.skips_H) return geometry_of_loss(loaded, kSkipsH, model);
  const PoolSpec& spec = loaded.spec.pool;
  std::shared_ptr<const PoolFit> fit;
  try {
    fit = loaded.shared_fit([&] { return fit_pool(loaded.pool, losses, spec.lambda, spec.data.where); });
  } catch (const InputError&) {
    if (spec.lambda > 0) throw;
    return geometry_of_loss(loaded, "with lambda = 0 these rows have no one optimum", model);
  }
  const bool bounded = !bound.empty();
  const auto frame =
      std::make_shared<const Frame>(make_frame(fit->H, bounded ? noise_bound(*fit) : noise_at_optimum(*fit),
                                               bounded, loaded.preconditioner, population_of(*fit)));
  const DiagonalOrDense identity = DiagonalOrDense::identity(Eigen::Index(loaded.d));
  const Basis basis = loaded.user_coordinates ? Basis{identity, identity} : basis_of_P(*frame);

  training::Objective objective{{}, model};
  objective.least_risk_with = [fit](std::span<const double> weights) {
    return least_risk_with(*fit, weights);
  };
  Geometry geometry = fitted_geometry(loaded, fit, frame, bound, objective);
  if (loaded.spec.kind->tuned) geometry.space = tuned_space(*geometry.space, loaded, fit, *frame, basis);
  if (fit->rows_in_eigenbasis) geometry.held_bytes += fit->pool->bytes();
  geometry.to_original = [from = basis.from](const std::vector<double>& w) {
    return to_std(from * view_of(w));
  };
  const auto squares = on_first_use([fit, frame] { return update_squares(*fit, *frame); });
  geometry.rare_rows = on_first_use([fit, squares] { return rare_rows_of(*fit, squares()); });
  if (!bounded) {
    geometry.steepest_row = on_first_use([fit, frame] { return steepest_row_of(*fit, frame->P.factor()); });
    geometry.row_curvatures =
        on_first_use([fit, frame] { return row_curvatures_of(*fit, frame->P.factor()); });
  }
  geometry.row_blocks =
      on_first_use([squares] { return std::make_shared<const RowBlocks>(deal_rows(squares())); });
  geometry.start_at = [fit, frame, basis, squares](const std::vector<double>& given) {
    const Vector x = given.empty() ? fit->optimum : Vector(view_of(given));
    return Start{to_std(basis.to * x), std::max(0.0, excess_risk_at(*fit, x)),
                 make_pool_path(fit, frame, basis, squares, x), fit->bytes() + frame->bytes(), to_std(x)};
  };
  return geometry;
}

Geometry build_logistic(const LoadedModel& loaded) {
  return build_linear_predictor(loaded, {LinearPredictor<Logistic>{}, loaded.pool->targets}, "A/4 + lambda I",
                                training::logistic_loss());
}

Geometry build_least_squares(const LoadedModel& loaded) {
  return build_linear_predictor(loaded, {LinearPredictor<Squared>{}, loaded.pool->targets}, {},
                                training::squared_loss());
}

Geometry build_huber(const LoadedModel& loaded) {
  const auto delta = std::any_cast<double>(loaded.spec.own);
  return build_linear_predictor(loaded, {LinearPredictor<Squared>{}, loaded.pool->targets, delta},
                                "A + lambda I", training::huber_loss(delta));
}

std::string hinge_lacks_H(const LoadedModel&) { return "the hinge loss is not smooth"; }

Geometry build_hinge(const LoadedModel& loaded) {
  return geometry_of_loss(loaded, hinge_lacks_H(loaded), [](training::Operations&) {
    return training::linear_predictor(training::hinge_loss());
  });
}

}  // namespace

ModelEntry logistic_entry() {
  ModelEntry entry = pool_entry(Logistic::kName, PointKind::kRowsWithSigns, build_logistic);
  entry.tuned = LinearPredictor<Logistic>{};
  entry.as_network = [](const ModelSpec&) { return DenseNetwork{DenseNetwork::kLogistic}; };
  return entry;
}

ModelEntry least_squares_entry() {
  ModelEntry entry = pool_entry(Squared::kName, PointKind::kRowsWithTargets, build_least_squares);
  entry.tuned = LinearPredictor<Squared>{};
  entry.as_network = [](const ModelSpec&) { return DenseNetwork{DenseNetwork::kHuber}; };
  return entry;
}

ModelEntry huber_entry() {
  ModelEntry entry = pool_entry("huber", PointKind::kRowsWithTargets, build_huber);
  entry.as_network = [](const ModelSpec& spec) {
    return DenseNetwork{DenseNetwork::kHuber, std::any_cast<double>(spec.own)};
  };
  entry.keys.emplace_back("delta");
  entry.defaults.emplace_back("model.delta", "1");
  entry.read = [](const Field& table, ModelSpec& spec) { spec.own = table["delta"].positive(); };
  entry.store_text = [](const ModelSpec& spec) {
    return setting_text("delta", std::any_cast<double>(spec.own), 1);
  };
  return entry;
}

ModelEntry hinge_entry() {
  ModelEntry entry = pool_entry("hinge", PointKind::kRowsWithSigns, build_hinge);
  entry.lacks_H = hinge_lacks_H;
  entry.has_hessian = false;
  entry.as_network = [](const ModelSpec&) { return DenseNetwork{DenseNetwork::kHinge}; };
  return entry;
}

}  // namespace twinsgd
