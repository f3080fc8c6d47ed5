// Update rules: which vectors a trajectory carries, and how a step is added to them.
#pragma once

#include "kernels/core/lane.hpp"

namespace twinsgd {

enum class Precision { kSingle, kCompensated, kDouble };

/// One coordinate of a trajectory. Its value is value + carry.
template <class V>
struct State {
  V value, carry;
};

template <class T>
struct PlainUpdate {
  using Real = T;
  static constexpr bool kCarry = false;

  /// What the model adds its step to.
  template <class V>
  static TWINSGD_HD V origin(const State<V>& state) {
    return state.value;
  }
  template <class V>
  static TWINSGD_HD void accept(State<V>& state, const V& sum) {
    state.value = sum;
  }
};

/// Kahan's summation. Without it f32 drops the contraction once eta * curvature nears 1e-7.
struct CompensatedUpdate {
  using Real = float;
  static constexpr bool kCarry = true;

  template <class V>
  static TWINSGD_HD V origin(const State<V>& state) {
    return state.carry;
  }
  template <class V>
  static TWINSGD_HD void accept(State<V>& state, const V& sum) {
    const V value = state.value + sum;
    state.carry = sum - (value - state.value);
    state.value = value;
  }
};

template <class Function>
void with_update(Precision precision, Function&& function) {
  if (precision == Precision::kSingle) function(PlainUpdate<float>{});
  if (precision == Precision::kCompensated) function(CompensatedUpdate{});
  if (precision == Precision::kDouble) function(PlainUpdate<double>{});
}

/// eta_k = min(eta, c / (k + 1)); c is infinite for a constant step.
struct Schedule {
  double eta = 0;
  double c = 0;
  u64 flat_until = 0;  ///< Updates before this one take the full step.

  static Schedule of(double eta, double c) {
    return {eta, c, c / eta < 0x1p63 ? u64(c / eta) : u64(1) << 63};
  }

  template <class Real = double>
  TWINSGD_HD Real at(u64 k) const {
    return k < flat_until ? Real(eta) : Real(c) / Real(k + 1);
  }
};

}  // namespace twinsgd
