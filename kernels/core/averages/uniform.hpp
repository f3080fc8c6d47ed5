// The mean of the iterates x_1 to x_t.
#pragma once

#include <array>

#include "kernels/core/lane.hpp"
#include "kernels/core/parameters.hpp"

namespace twinsgd {

struct UniformAverage {
  static constexpr const char* kName = "uniform";
  static constexpr Parameters kDefaults = {};
  static constexpr std::array<ParameterKey, 0> kKeys = {};

  template <class Real>
  static TWINSGD_HD Real weight(const Parameters&, u64 k) {
    return Real(1) / Real(k + 1);
  }
};

}  // namespace twinsgd
