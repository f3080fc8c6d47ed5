// A linear predictor with a ridge, on a pool, for any loss. With P = V diag(p) V^T, it is simulated in
// w = p^-1/2 V^T x, where P costs nothing. A rule that must see the user's coordinates is simulated in those.

#include "geometry/modes.hpp"
#include "geometry/pool.hpp"
#include "geometry/pool_path.hpp"
#include "models/losses.hpp"
#include "models/models.hpp"
#include "models/pool_model.hpp"
#include "support/format.hpp"

namespace twinsgd {
namespace {

Basis basis_of_P(const Frame& frame) { return {frame.P.factor(), frame.P.factor(-0.5).transposed()}; }

AtOptimum at_optimum(const PoolFit& fit) {
  return {DiagonalOrDense::dense(fit.hessian), DiagonalOrDense::dense(fit.gradient_covariance)};
}

Modes modes_at_optimum(const PoolFit& fit, const Frame& frame) {
  const DiagonalOrDense root = basis_of_P(frame).from;
  // Where P has H's eigenvectors, as it does by default, H is diagonal in this basis and needs no product.
  const DiagonalOrDense of_H = frame.P_on_axes_of_H ? DiagonalOrDense::diagonal(frame.s.cwiseSqrt())
                                                    : root.transposed() * fit.H.factor();
  return modes_in_basis(
      at_optimum(fit), root,
      {of_H, DiagonalOrDense::identity(root.size()), DiagonalOrDense::diagonal(frame.P.values.cwiseSqrt())},
      fit.lambda * frame.P.values.minCoeff());
}

/// Margins in the user's coordinates can cancel, which costs a risk up to |a| / sqrt(lambda) roundings.
bool is_sparse(const PoolFit& fit) {
  const auto rows = view_of(fit.pool->rows);
  const auto cost = double((rows.array() != 0).count() + 24 * rows.rows() + rows.cols() * rows.cols());
  return cost < 0.6 * double(rows.size()) && rows.rowwise().squaredNorm().maxCoeff() < 1e5 * fit.lambda;
}

std::shared_ptr<Space> pool_space(const LoadedModel& loaded, const Frame& frame, const Basis& basis) {
  const std::shared_ptr<const PoolFit> fit = loaded.fit;
  const std::vector<double> ones(loaded.d, 1);
  auto space = std::make_shared<Space>();
  space->model = *loaded.spec.kind->tuned;
  space->d = int(loaded.d);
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
  space->transform =
      to_std((turned ? DiagonalOrDense::diagonal(frame.P.values.cwiseSqrt()) : basis.from).matrix());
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

training::Objective linear_predictor_objective(const std::shared_ptr<const PoolFit>& fit, const Frame& frame,
                                               ModelKind kind) {
  training::Objective objective = pool_objective(fit->pool, fit->lambda);
  with_loss(kind, [&](auto loss) {
    objective.model = [loss](training::Operations&) { return training::loss_of(loss); };
  });
  add_norms(objective, frame);
  objective.least_risk = fit->f_star;
  objective.least_risk_with = [fit](std::span<const double> weights) {
    return least_risk_with(*fit, weights);
  };
  return objective;
}

Geometry build_linear_predictor(const LoadedModel& loaded) {
  const std::shared_ptr<const PoolFit> fit = loaded.fit;
  const Pool& pool = *fit->pool;
  const bool bounded = has_bounded_noise(*loaded.spec.kind->tuned);
  const auto frame = std::make_shared<const Frame>(make_frame(
      fit->H, bounded ? noise_bound(*fit) : noise_at_optimum(*fit), bounded, loaded.preconditioner));
  const DiagonalOrDense identity = DiagonalOrDense::identity(Eigen::Index(loaded.d));
  const Basis basis = loaded.user_coordinates ? Basis{identity, identity} : basis_of_P(*frame);

  Geometry geometry = frame_geometry(*frame, fit->lambda / fit->H.values.maxCoeff(), fit->beta);
  geometry.space = pool_space(loaded, *frame, basis);
  geometry.objective = on_first_use([fit, frame, kind = *loaded.spec.kind->tuned] {
    return linear_predictor_objective(fit, *frame, kind);
  });
  describe_pool(loaded, geometry);
  geometry.held_bytes += (fit->rows_in_eigenbasis ? 3 : 2) * pool.bytes();
  Facts& facts = geometry.facts;
  if (const std::string meaning = meaning_of(loaded.preconditioner, *loaded.spec.kind->tuned);
      !meaning.empty())
    facts.input += "; " + meaning;
  facts.f_star = fit->f_star;
  facts.optimum_norm = fit->optimum.norm();
  facts.effective_dimension_at_optimum = fit->effective_dimension;
  geometry.modes = on_first_use([fit, frame] { return modes_at_optimum(*fit, *frame); });
  geometry.gradient_size = gradient_size_of(fit->gradient_covariance.diagonal());
  geometry.adaptive_modes =
      on_first_use([fit, frame] { return adaptive_modes_at(at_optimum(*fit), *frame); });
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

template <class Loss>
ModelEntry linear_predictor_entry() {
  ModelEntry entry = pool_entry(Loss::kName, Loss::kClasses, build_linear_predictor);
  entry.tuned = LinearPredictor<Loss>{};
  return entry;
}

}  // namespace

ModelEntry logistic_entry() { return linear_predictor_entry<Logistic>(); }
ModelEntry least_squares_entry() { return linear_predictor_entry<Squared>(); }

}  // namespace twinsgd
