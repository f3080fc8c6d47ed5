// The noisy quadratic: l = alpha/2 |x - z|^2_H, whose gradient has covariance Sigma.
#include "experiment/store_text.hpp"
#include "geometry/frame.hpp"
#include "models/models.hpp"

namespace twinsgd {
namespace {

void read_quadratic(const Field& table, ModelSpec& spec) {
  spec.H = read_matrix_spec(table["H"], {"identity"});
  spec.Sigma = read_matrix_spec(table["Sigma"], {"identity", "H"});
  spec.alpha = table["alpha"].positive();
  if (table["mean"]) spec.mean = read_numbers(table["mean"]);
}

std::string quadratic_text(const ModelSpec& model) {
  return " H=" + store_text(model.H) + " Sigma=" + store_text(model.Sigma) +
         setting_text("alpha", model.alpha, 1) + setting_text("mean", model.mean.values);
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

Geometry build_quadratic(const LoadedModel& loaded) {
  const ModelSpec& model = loaded.spec;
  const auto d = Eigen::Index(loaded.d);
  const Spectrum H = make_matrix(model.H, d, false);
  const bool same = model.Sigma.kind == MatrixSpec::Kind::kSameAsH;
  const bool isotropic = model.Sigma.kind == MatrixSpec::Kind::kIdentity;
  const Spectrum Sigma = same        ? H
                         : isotropic ? Spectrum{Vector::Ones(d), H.vectors}
                                     : make_matrix(model.Sigma, d, true);
  const Frame frame = make_frame(H, Sigma, same || isotropic, loaded.preconditioner);
  const Vector rates = model.alpha * frame.s;
  const Vector mean = model.mean.values.empty() ? Vector::Zero(d) : Vector(view_of(model.mean.values));

  auto space = std::make_shared<Space>();
  space->model = Quadratic{};
  space->d = int(d);
  space->alpha = model.alpha;
  space->curvature = to_std(rates);
  space->point_scale = to_std(Vector(rates.cwiseInverse()));
  if (frame.N.is_diagonal()) {
    space->spread = to_std(Vector(frame.N.diagonal_entries().cwiseSqrt()));
  } else {
    // Any factor of N serves, and a triangle costs the CPU half as much.
    space->colour = to_std(upper_factor(frame.N.matrix()).value_or(frame.noise_factor.transposed().matrix()));
  }
  space->norms = {Norm{std::vector<double>(d, 1), {}}, Norm{to_std(Vector(frame.s.cwiseInverse())), {}},
                  make_norm(frame.W_inverse.transposed())};
  if (loaded.user_coordinates) add_rule_maps(*space, frame);

  Geometry geometry = frame_geometry(frame, model.alpha, model.alpha);
  geometry.space = space;
  geometry.trace_H_Sigma = (H.factor().transposed() * Sigma.factor()).row_squares().sum();
  geometry.noise_is_leading_vector = is_leading_vector(frame);
  geometry.facts.f_star = geometry.tau() / (2 * model.alpha);
  geometry.facts.effective_dimension_at_optimum = geometry.tau() / model.alpha;
  geometry.facts.optimum_norm = mean.norm();
  finish_location_model(geometry, frame, mean, rates);
  return geometry;
}

}  // namespace

const ModelEntry& entry_for(Quadratic) {
  static const ModelEntry entry = {
      {"H", "Sigma", "alpha", "mean"},
      {{"model.H", "identity"}, {"model.Sigma", "identity"}, {"model.alpha", "1"}},
      read_quadratic,
      quadratic_text,
      build_quadratic};
  return entry;
}

}  // namespace twinsgd
