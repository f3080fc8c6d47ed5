// The numbers that a rule or an average takes from the experiment file.
#pragma once

namespace twinsgd {

struct Parameters {
  double at[4];
};

}  // namespace twinsgd
