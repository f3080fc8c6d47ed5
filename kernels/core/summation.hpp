// How a step is added to a trajectory: plainly, or with a second number that keeps what rounding lost.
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
struct PlainSum {
  using Real = T;
  static constexpr bool kCarry = false;

  /// A step is added to this, and the result goes to accept().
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
struct CompensatedSum {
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
void with_summation(Precision precision, Function&& function) {
  if (precision == Precision::kSingle) function(PlainSum<float>{});
  if (precision == Precision::kCompensated) function(CompensatedSum{});
  if (precision == Precision::kDouble) function(PlainSum<double>{});
}

}  // namespace twinsgd
