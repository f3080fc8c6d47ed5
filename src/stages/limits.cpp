// Stages that limit a length: that of each point's gradient, or of the iterate.
#include "stages/stages.hpp"
#include "support/format.hpp"

namespace twinsgd {

using training::PointSet, training::Tensor, training::Update;

StageSpec read_clip(const Field& root, bool, Method&) {
  if (!root["clip"]) return {};
  const double clip = root["clip"].positive();
  const auto stage = [clip](Update& u) {
    u.gradient_of = [clip, &model = u.model](const Tensor& x, const PointSet& set) {
      return model.gradient(x, set.points,
                            set.weights * clip / max(sqrt(model.gradient_squares(x, set.points)), clip));
    };
  };
  return {stage, formatted(" clip={}", clip)};
}

StageSpec read_radius(const Field& root, bool, Method&) {
  if (!root["radius"]) return {};
  const double radius = root["radius"].positive();
  return {[radius](Update& u) { u.x = u.x * Tensor(radius / max(sqrt(sum(square(u.x))), radius)); },
          formatted(" radius={}", radius)};
}

}  // namespace twinsgd
