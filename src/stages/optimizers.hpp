// The table of rules that `optimizer` can name. A rule turns the gradient into the direction D.
#pragma once

#include "stages/kinds.hpp"

namespace twinsgd {

const StageKinds& optimizer_table();

StageSpec read_optimizer(const Field& root, bool kind_varies, Method& method);

}  // namespace twinsgd
