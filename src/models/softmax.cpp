// Softmax regression. For each class's row of parameters, H = A/2 + lambda I and Sigma = 2A.
#include "geometry/linearised_path.hpp"
#include "geometry/softmax_fit.hpp"
#include "models/pool_model.hpp"
#include "support/format.hpp"
#include "training/losses.hpp"

namespace twinsgd {
namespace {

std::string softmax_lacks_H(const LoadedModel& loaded) {
  if (loaded.spec.pool.lambda == 0) return "with lambda = 0 softmax has no one optimum";
  return loaded.parameters > kMaxDimension
             ? formatted("they are worked out for at most {} parameters", kMaxDimension)
             : "";
}

Geometry build_softmax(const LoadedModel& loaded) {
  using training::CurvatureKind;
  const MakeModel model = [layers = loaded.layers](training::Operations& operations) {
    return training::network({layers, false}, operations);
  };
  if (const std::string lacks = softmax_lacks_H(loaded); !lacks.empty() || loaded.skips_H)
    return geometry_of_loss(loaded, lacks.empty() ? kSkipsH : lacks, model);
  const PoolSpec& spec = loaded.spec.pool;
  const std::shared_ptr<const PoolFit> fit =
      loaded.shared_fit([&] { return fit_softmax(loaded.pool, spec.lambda, spec.data.where); });
  const auto classes = int(loaded.pool->classes);
  const PopulationCurvature population{
      [&](CurvatureKind kind) { return DiagonalOrDense::dense(fit->curvature(kind)); }, spec.lambda,
      [&](CurvatureKind kind) { return DiagonalOrDense::dense(softmax_output_curvature(*fit, kind)); },
      fit->A};
  const auto frame = std::make_shared<const Frame>(
      make_frame(repeated(fit->H, classes), repeated({2 * fit->A.values, fit->A.vectors}, classes), true,
                 loaded.preconditioner, population));

  training::Objective objective{{}, model};
  objective.least_risk_with = [fit](std::span<const double> shares) {
    return least_softmax_risk(*fit, shares);
  };
  Geometry geometry = fitted_geometry(loaded, fit, frame, "A/2 + lambda I", objective);
  geometry.rare_rows = on_first_use([fit] {
    const RareRows rare = find_rare_rows(to_std(Vector(view_of(fit->pool->rows).rowwise().squaredNorm())));
    return RareRows{rare.one_in, rare.largest, rare.one_in};
  });
  geometry.start_at = [fit, frame](const std::vector<double>& given) {
    const std::vector<double> x = given.empty() ? to_std(fit->optimum) : given;
    return Start{x, std::max(0.0, softmax_risk(*fit, view_of(x)) - fit->f_star),
                 std::make_shared<LinearisedPath>(fit, frame, view_of(x)), fit->bytes() + frame->bytes(), x};
  };
  return geometry;
}

}  // namespace

ModelEntry softmax_entry() {
  ModelEntry entry = pool_entry("softmax", PointKind::kRowsWithClasses, build_softmax);
  entry.layers = [](const LoadedModel& loaded) {
    return std::vector<training::Layer>{{u32(loaded.pool->classes), u32(loaded.d)}};
  };
  entry.lacks_H = softmax_lacks_H;
  entry.as_network = [](const ModelSpec&) { return DenseNetwork{DenseNetwork::kSoftmax}; };
  return entry;
}

}  // namespace twinsgd
