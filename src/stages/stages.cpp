#include "stages/stages.hpp"
#include "stages/kinds.hpp"

namespace twinsgd {
namespace {

using training::Update;

StageSpec gradient_stage(const Field&, bool, Method&) {
  return {[](Update& u) { u.direction = u.mean_gradient(u.x, u.batch) + u.lambda * u.x; }, "", true};
}

StageSpec step_stage(const Field&, bool, Method&) {
  return {[](Update& u) { u.x = (1 - u.eta * u.decay) * u.x - u.eta * u.P(u.direction); }, "", true};
}

}  // namespace

const std::vector<StageEntry>& stage_table() {
  static const std::vector<StageEntry> table = {
      {{"clip"}, read_clip},
      {{}, gradient_stage},
      {{"variance_reduction"}, read_svrg},
      {{"optimizer"}, read_optimizer},
      {{}, read_estimated_preconditioner},
      {{}, step_stage},
      {{"radius"}, read_radius},
      {{"average"}, read_average},
  };
  return table;
}

std::vector<StageSpec> read_stages(const Field& root, bool kind_varies, Method& method) {
  std::vector<StageSpec> stages;
  for (const StageEntry& entry : stage_table()) {
    StageSpec spec = entry.read(root, kind_varies, method);
    if (!spec.stage) continue;
    method.untuned |= !spec.tuned;
    stages.push_back(std::move(spec));
  }
  return stages;
}

}  // namespace twinsgd
