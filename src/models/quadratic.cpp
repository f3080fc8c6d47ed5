// The noisy quadratic: l = alpha/2 |x - z|^2_H, whose gradient has covariance Sigma.
#include "document/store_text.hpp"
#include "geometry/frame.hpp"
#include "models/models.hpp"
#include "training/losses.hpp"

namespace twinsgd {
namespace {

/// Among ModelSpec::matrices. Its `own` is alpha.
enum { kH, kSigma };

void read_quadratic(const Field& table, ModelSpec& spec) {
  spec.matrices = {read_matrix_spec(table["H"], {"identity"}),
                   read_matrix_spec(table["Sigma"], {"identity", "H"})};
  spec.matrices[kSigma].may_be_singular = true;
  spec.own = table["alpha"].positive();
  if (table["mean"]) spec.mean = read_numbers(table["mean"]);
}

std::string quadratic_text(const ModelSpec& model) {
  return " H=" + store_text(model.matrices[kH]) + " Sigma=" + store_text(model.matrices[kSigma]) +
         setting_text("alpha", std::any_cast<double>(model.own), 1) + setting_text("mean", model.mean.values);
}

bool is_leading_vector(const Frame& frame) {
  Eigen::Index largest = 0;
  const Vector& values = frame.Sigma.values;
  if (!(values.maxCoeff(&largest) > values.sum() * (1 - 1e-9))) return false;
  // H^1/2 P H^1/2 = H^1/2 W^-1 diag(s) W H^-1/2, applied to Sigma's one direction.
  const Vector q = frame.Sigma.vectors * Vector(Vector::Unit(values.size(), largest));
  const Vector modal = frame.W * (frame.H.factor(-0.5) * (frame.H.vectors.transposed() * q));
  return modal.cwiseAbs2().dot(frame.s) > frame.s.maxCoeff() * (1 - 1e-9);
}

training::Objective quadratic_objective(const Frame& frame, const Space& space, const Vector& mean,
                                        double f_star) {
  // Of the many factors of the points' covariance, this one draws the points that the tuned steppers do.
  const DiagonalOrDense noise =
      space.noise_cholesky.empty()
          ? DiagonalOrDense::diagonal(view_of(space.noise_stddev))
          : DiagonalOrDense::dense(Eigen::Map<const Matrix>(space.noise_cholesky.data(), space.d, space.d));
  const LinearMap factor =
      make_map(noise * DiagonalOrDense::diagonal(view_of(space.point_scale)) * frame.W_inverse.transposed());
  const LinearMap C = make_map(Spectrum{space.alpha * frame.H.values, frame.H.vectors}.matrix());
  training::Objective objective{[factor, mean](const training::Draws& draws) {
                                  return drawn_data(draws, batched::Variates::kNormal, to_std(mean), factor);
                                },
                                [C](training::Operations& operations) {
                                  return training::quadratic_model(training::Tensor::shared(operations, C),
                                                                   0);
                                }};
  add_norms(objective, frame);
  objective.loss_of_spread = f_star;
  return objective;
}

Geometry build_quadratic(const LoadedModel& loaded) {
  const ModelSpec& model = loaded.spec;
  const auto alpha = std::any_cast<double>(model.own);
  const auto d = Eigen::Index(loaded.d);
  const Spectrum H = make_matrix(model.matrices[kH], d);
  const bool same = model.matrices[kSigma].kind == MatrixSpec::Kind::kSameAsH;
  const bool isotropic = model.matrices[kSigma].kind == MatrixSpec::Kind::kIdentity;
  const Spectrum Sigma = same        ? H
                         : isotropic ? Spectrum{Vector::Ones(d), H.vectors}
                                     : make_matrix(model.matrices[kSigma], d);
  const auto at_optimum = [&](training::CurvatureKind kind) {
    return kind == training::CurvatureKind::kHessian ? Spectrum{alpha * H.values, H.vectors}.matrix()
                                                     : Sigma.matrix();
  };
  const Frame frame = make_frame(H, Sigma, same || isotropic, loaded.preconditioner, {at_optimum});
  const Vector rates = alpha * frame.s;
  const Vector mean = model.mean.values.empty() ? Vector::Zero(d) : Vector(view_of(model.mean.values));

  auto space = std::make_shared<Space>();
  space->model = Quadratic{};
  space->d = int(d);
  space->alpha = alpha;
  space->curvature = to_std(rates);
  space->point_scale = to_std(Vector(rates.cwiseInverse()));
  if (frame.N.is_diagonal()) {
    space->noise_stddev = to_std(Vector(frame.N.diagonal_entries().cwiseSqrt()));
  } else {
    // Any factor of N serves, and a triangle costs the CPU half as much.
    space->noise_cholesky =
        to_std(upper_factor(frame.N.matrix()).value_or(frame.noise_factor.transposed().matrix()));
  }
  space->norms = {Norm{std::vector<double>(d, 1), {}}, Norm{to_std(Vector(frame.s.cwiseInverse())), {}},
                  frame.W_on_axes_of_H ? Norm{to_std(Vector(H.values.cwiseInverse())), {}}
                                       : make_norm(frame.W_inverse.transposed())};
  if (loaded.user_coordinates) add_rule_maps(*space, frame);

  Geometry geometry = frame_geometry(frame, alpha, alpha);
  geometry.space = space;
  geometry.trace_H_Sigma =
      on_first_use([H, Sigma] { return (H.factor().transposed() * Sigma.factor()).row_squares().sum(); });
  geometry.noise_is_leading_vector = is_leading_vector(frame);
  const double f_star = geometry.facts.f_star = geometry.tau() / (2 * alpha);
  geometry.objective = on_first_use([=] { return quadratic_objective(frame, *space, mean, f_star); });
  geometry.facts.effective_dimension_at_optimum = geometry.tau() / alpha;
  geometry.facts.optimum_norm = mean.norm();
  finish_location_model(geometry, frame, mean, rates);
  return geometry;
}

}  // namespace

ModelEntry quadratic_entry() {
  return {Quadratic::kName,
          PointKind::kDrawn,
          {"H", "Sigma", "alpha", "mean"},
          {{"model.H", "identity"}, {"model.Sigma", "identity"}, {"model.alpha", "1"}},
          build_quadratic,
          Quadratic{},
          read_quadratic,
          quadratic_text};
}

}  // namespace twinsgd
