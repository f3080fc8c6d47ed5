// Regularised logistic regression on a pool. With P = V diag(p) V^T, it is simulated in w = p^-1/2 V^T x.
#include <fmt/format.h>

#include "model/models.hpp"
#include "model/pool_path.hpp"
#include "model/rare_rows.hpp"

namespace twinsgd {
namespace {

std::string logistic_fingerprint(const ModelSpec& model, Inputs& inputs) {
  return fmt::format(" data={} lambda={}", inputs.fingerprint(model.data), model.lambda);
}

Modes modes_at_optimum(const Spectrum& curvature, const Linear& covariance, const Space& space) {
  const Linear modal = curvature.vectors.transposed();
  const Vector noise = (modal * covariance).matrix().cwiseProduct(modal.matrix()).rowwise().sum().cwiseMax(0);
  Modes modes{to_std(curvature.values), {}, to_std(noise)};
  for (int i = 0; i < kNorms; ++i) {
    const Norm& norm = space.norms[i];
    const Linear factor = norm.factor.empty()
                              ? Linear::diagonal(view_of(norm.diagonal).cwiseSqrt())
                              : Linear::dense(Eigen::Map<const Matrix>(norm.factor.data(), space.d, space.d));
    modes.distance[i] = to_std(Vector(noise.cwiseProduct((modal * factor).row_squares())));
  }
  return modes;
}

Geometry build_logistic(const ModelSpec& model, const PreconditionerSpec& preconditioner, Inputs& inputs) {
  const std::shared_ptr<const PoolFit> fit = inputs.fit(model);
  const Pool& pool = *fit->pool;
  const auto frame = std::make_shared<const Frame>(make_frame(fit->H, fit->A, true, preconditioner, inputs));
  const Linear from_basis = frame->P.factor();
  const Linear to_basis = frame->P.factor(-0.5).transposed();
  const auto in_basis = [from_basis](const Matrix& matrix) {
    return from_basis.transposed() * Linear::dense(matrix) * from_basis;
  };

  auto space = std::make_shared<Space>();
  space->model = ModelKind::kLogistic;
  space->d = int(pool.d());
  space->curvature = to_std(Vector(model.lambda * frame->P.values));
  space->norms = {make_norm(from_basis.transposed() * fit->H.factor()),
                  Norm{std::vector<double>(pool.d(), 1), {}}, Norm{to_std(frame->P.values), {}}};
  space->rows = {fit->pool, &pool.rows};
  space->transform = to_std(from_basis.matrix());
  space->optimum = to_std(to_basis * fit->optimum);
  space->margins = to_std(fit->margins);
  space->inverse_hessian = on_first_use(
      [fit, to_basis] { return to_std(gram(product(fit->inverse_root, to_basis.transposed().matrix()))); });

  Geometry geometry = frame_geometry(*frame, model.lambda / fit->H.values.maxCoeff(), fit->beta);
  geometry.space = space;
  geometry.warnings = pool.warnings;
  geometry.held_bytes += 2 * pool.bytes();
  Facts& facts = geometry.facts;
  facts.input = pool.summary;
  facts.rows = double(pool.rows.rows);
  facts.positives = double(pool.positives);
  facts.f_star = fit->f_star;
  facts.optimum_norm = fit->optimum.norm();
  facts.effective_dimension_at_optimum = fit->effective_dimension;
  geometry.modes = on_first_use([fit, in_basis, space] {
    Spectrum curvature = decompose(in_basis(fit->hessian));
    curvature.values = curvature.values.cwiseMax(view_of(space->curvature).minCoeff());
    return modes_at_optimum(curvature, in_basis(fit->gradient_covariance), *space);
  });
  geometry.to_original = [from_basis](const std::vector<double>& w) {
    return to_std(from_basis * view_of(w));
  };
  const auto squares = on_first_use([fit, frame] { return update_squares(*fit, *frame); });
  geometry.rare_rows = on_first_use([squares] { return find_rare_rows(to_std(squares())); });
  geometry.start_at = [fit, frame, to_basis, squares](const std::vector<double>& given) {
    const Vector x = given.empty() ? fit->optimum : Vector(view_of(given));
    const double ridge = fit->lambda / 2 * (x - fit->optimum).dot(x + fit->optimum);
    return Start{to_std(to_basis * x), std::max(0.0, loss_changes(*fit, x).mean() + ridge),
                 make_pool_path(fit, frame, squares, x), fit->bytes() + frame->bytes()};
  };
  return geometry;
}

}  // namespace

const ModelEntry kLogisticEntry = {logistic_fingerprint, build_logistic};

}  // namespace twinsgd
