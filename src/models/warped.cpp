// The warped quadratic: l = |g(x) - z|^2 / 2 with g(u) = u + c tanh u, and z uniform on [-box, box]^d.
// It satisfies the PL condition with mu = 1, since g' >= 1, and is not convex at c = 2.
#include <boost/math/tools/minima.hpp>

#include "document/store_text.hpp"
#include "geometry/frame.hpp"
#include "models/models.hpp"
#include "training/losses.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

struct WarpedKeys {
  double warp, box;
};

void read_warped(const Field& table, ModelSpec& spec) {
  spec.own = WarpedKeys{table["warp"].between(0, 1000), table["box"].positive()};
}

std::string warped_text(const ModelSpec& model) {
  const auto [warp, box] = std::any_cast<WarpedKeys>(model.own);
  return setting_text("warp", warp, 2) + setting_text("box", box, 1);
}

/// The least of sign * l'' over u and z, where l'' = g'^2 + g'' (g - z) is even in (u, z) and tends to 1.
double least_curvature(double c, double box, double sign) {
  const auto curvature = [=](double u) {
    const double t = std::tanh(u);
    const double slope = 1 + c * (1 - t * t);
    const double bend = -2 * c * t * (1 - t * t);
    return sign * (slope * slope + bend * (u + c * t)) - box * std::abs(bend);
  };
  constexpr double kSpacing = 0.005;
  double best = 0;
  for (int i = 1; i <= 4000; ++i) best = curvature(i * kSpacing) < curvature(best) ? i * kSpacing : best;
  return boost::math::tools::brent_find_minima(curvature, std::max(0.0, best - kSpacing), best + kSpacing, 26)
      .second;
}

training::Objective warped_objective(const Frame& frame, WarpedKeys keys) {
  const std::size_t d = frame.s.size();
  training::Objective objective{
      [d, box = LinearMap{std::vector(d, keys.box), {}}](const training::Draws& draws) {
        return drawn_data(draws, batched::Variates::kUniform, std::vector<double>(d), box);
      },
      [keys](training::Operations&) { return training::quadratic_model(training::Tensor(), keys.warp); }};
  add_norms(objective, frame);
  objective.loss_of_spread = double(d) * keys.box * keys.box / 6;
  return objective;
}

Geometry build_warped(const LoadedModel& loaded) {
  const auto model = std::any_cast<WarpedKeys>(loaded.spec.own);
  const auto d = Eigen::Index(loaded.d);
  const double variance = model.box * model.box / 3;
  const double steepest = (1 + model.warp) * (1 + model.warp);
  const auto at_optimum = [&](training::CurvatureKind kind) {
    return DiagonalOrDense::diagonal(
        Vector::Constant(d, steepest * (kind == training::CurvatureKind::kHessian ? 1 : variance)));
  };
  const Frame frame = make_frame({Vector::Ones(d), DiagonalOrDense::identity(d)},
                                 {Vector::Constant(d, steepest * variance), DiagonalOrDense::identity(d)},
                                 true, loaded.preconditioner, {at_optimum});
  if (!frame.P.vectors.is_diagonal())
    throw InputError(loaded.preconditioner.where + " must be diagonal for the warped model");

  auto space = std::make_shared<Space>();
  space->model = Warped{};
  space->d = int(d);
  space->warp = model.warp;
  space->curvature = to_std(frame.s);
  space->noise_stddev = to_std(Vector(model.box * frame.s));
  space->point_scale = to_std(Vector(frame.s.cwiseInverse()));
  space->norms = {Norm{std::vector<double>(d, 1), {}}, Norm{space->point_scale, {}},
                  Norm{std::vector<double>(d, 1), {}}};
  if (loaded.user_coordinates) add_rule_maps(*space, frame);

  const double least = least_curvature(model.warp, model.box, 1);
  Geometry geometry = frame_geometry(frame, std::max(least, 0.0),
                                     -std::min(least, least_curvature(model.warp, model.box, -1)));
  geometry.space = space;
  geometry.objective = on_first_use([frame, model] { return warped_objective(frame, model); });
  geometry.mu = 1;
  geometry.facts.f_star = double(d) * variance / 2;
  geometry.facts.effective_dimension_at_optimum = double(d) * variance;
  geometry.facts.optimum_norm = 0;
  finish_location_model(geometry, frame, Vector::Zero(d), steepest * frame.s);
  return geometry;
}

}  // namespace

ModelEntry warped_entry() {
  return {Warped::kName, PointKind::kDrawn, {"warp", "box"}, {{"model.warp", "2"}, {"model.box", "1"}},
          build_warped,  Warped{},          read_warped,     warped_text};
}

}  // namespace twinsgd
