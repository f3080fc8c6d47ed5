#include "stages/stages.hpp"
#include "stages/kinds.hpp"

namespace twinsgd {
namespace {

using training::Update;

StageSpec gradient_stage(const Field&, bool, Method&) {
  return {[](Update& u) { u.direction = u.model.gradient(u.x, u.batch, u.weights) + u.lambda * u.x; }, "",
          true};
}

StageSpec step_stage(const Field&, bool, Method&) {
  return {[](Update& u) { u.x = u.x - u.eta * transformed(u.direction, u.P); }, "", true};
}

}  // namespace

const std::vector<StageEntry>& stage_table() {
  static const std::vector<StageEntry> table = {
      {{}, gradient_stage},
      {{"optimizer"}, read_optimizer},
      {{}, step_stage},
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
