// No averaging: metrics are taken at the last iterate.
#pragma once

#include <array>

#include "kernels/core/lane.hpp"
#include "kernels/core/parameters.hpp"

namespace twinsgd {

struct LastIterate {
  static constexpr const char* kName = "none";
  static constexpr Parameters kDefaults = {};
  static constexpr std::array<ParameterKey, 0> kKeys = {};

  template <class Real>
  static TWINSGD_HD Real weight(const Parameters&, u64) {
    return 1;
  }
};

}  // namespace twinsgd
