// Plain SGD: the direction is the gradient.
#pragma once

#include "kernels/core/lane.hpp"
#include "kernels/core/parameters.hpp"

namespace twinsgd {

struct Sgd {
  static constexpr const char* kName = "sgd";

  template <class V>
  struct Step {
    static constexpr int kSlots = 0, kTwinSlots = 0;
    static constexpr bool kRotationInvariant = true;

    TWINSGD_HD Step(const Parameters&, u64) {}
    TWINSGD_HD V direction(V*, const V& gradient) { return gradient; }
    TWINSGD_HD V direction_change(V*, const V& gradient_change) const { return gradient_change; }
  };
};

}  // namespace twinsgd
