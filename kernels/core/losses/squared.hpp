// The squared loss (margin - target)^2 / 2, for a real target.
#pragma once

#include "kernels/core/losses/link.hpp"

namespace twinsgd {

struct Squared {
  static constexpr const char* kName = "least-squares";
  static constexpr bool kClasses = false;
  static constexpr double kLargestCurvature = 1;
  static constexpr double kLargestResidual = HUGE_VAL;

  template <class V>
  static TWINSGD_HD Link<V, 0> link(const V& margin, const V& target) {
    return {target - margin, {}};
  }

  template <class V>
  static TWINSGD_HD V residual_change(const Link<V, 0>&, const V& shift) {
    return constant<V>(0) - shift;
  }

  static TWINSGD_HD double value(double margin, double target) {
    return (margin - target) * (margin - target) / 2;
  }
  static TWINSGD_HD double curvature(const Link<double, 0>&) { return 1; }

  template <class V>
  static TWINSGD_HD Anchor<V> anchor(const V& margin, const std::type_identity_t<V>& target) {
    return {target - margin, {constant<V>(0), constant<V>(0), constant<V>(0)}};
  }

  template <class V>
  static TWINSGD_HD V curvature(const Anchor<V>&) {
    return constant<V>(1);
  }

  template <class V>
  static TWINSGD_HD V remainder(const Anchor<V>&, const V& shift) {
    return constant<V>(0.5) * shift * shift;
  }
};

}  // namespace twinsgd
