// The exponential moving average of the iterates, which starts at x_0.
#pragma once

#include <array>

#include "kernels/core/lane.hpp"
#include "kernels/core/parameters.hpp"

namespace twinsgd {

struct ExponentialAverage {
  static constexpr const char* kName = "exponential";
  static constexpr Parameters kDefaults = {{0.99}};
  static constexpr std::array<ParameterKey, 1> kKeys = {{{"decay", 0, ParameterKey::kFromZeroBelowOne}}};

  template <class Real>
  static TWINSGD_HD Real weight(const Parameters& given, u64) {
    return Real(1 - given.at[0]);
  }
};

}  // namespace twinsgd
