// The averages that tuned steppers have. After update k, average += weight(parameters, k) * (iterate -
// average), and metrics are taken at the average.
#pragma once

#include "kernels/core/one_of.hpp"

namespace twinsgd {

/// No averaging.
struct LastIterate {
  static constexpr const char* kName = "none";

  template <class Real>
  static TWINSGD_HD Real weight(const Parameters&, u64) {
    return 1;
  }
};

/// Of the iterates x_1 to x_t.
struct UniformAverage {
  static constexpr const char* kName = "uniform";

  template <class Real>
  static TWINSGD_HD Real weight(const Parameters&, u64 k) {
    return Real(1) / Real(k + 1);
  }
};

/// It starts at x_0.
struct ExponentialAverage {
  static constexpr const char* kName = "exponential";

  template <class Real>
  static TWINSGD_HD Real weight(const Parameters& given, u64) {
    return Real(1 - given.at[0]);
  }
};

using AverageKind = OneOf<LastIterate, UniformAverage, ExponentialAverage>;

}  // namespace twinsgd
