// Johnson and Zhang's SVRG. The ridge's terms at the snapshot cancel.
#include "stages/stages.hpp"

namespace twinsgd {

StageSpec read_svrg(const Field& root, bool, Method&) {
  using training::Tensor;
  if (root["variance_reduction"].choice({"none", "svrg"}) == 0) return {};
  const auto stage = [snapshot = Tensor(), full = Tensor()](training::Update& u) mutable {
    if (u.k % u.epoch() == 0) {
      snapshot = u.x;
      full = u.mean_gradient(snapshot, u.data.whole_sample(true));
    }
    u.direction = u.direction - u.mean_gradient(snapshot, u.batch) + full;
  };
  const auto cost = [](const Sizes& sizes) {
    return StageCost{2 * sizes.batch * sizes.parameters, {3 * sizes.parameters, points_footprint(sizes)}};
  };
  // A point acts mostly through the full gradient, whether or not it is drawn.
  return {stage, " svrg", false, cost, 0.9};
}

}  // namespace twinsgd
