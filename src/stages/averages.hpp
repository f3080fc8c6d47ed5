// The table of averages that `average` can name.
#pragma once

#include "stages/kinds.hpp"

namespace twinsgd {

const StageKinds& average_table();

StageSpec read_average(const Field& root, bool kind_varies, Method& method);

}  // namespace twinsgd
