// The update rules that tuned steppers have. A rule turns a gradient into a direction D, and the update is x
// - eta P D.
//
//   linear(parameters, k)  optional: the LinearRule that it resembles at update k, if not plain SGD
//   Step<V>              its arithmetic on one coordinate, made anew for each update from (parameters, k):
//     direction(state, gradient)                D for the base, whose `state` it updates
//     direction_change(state, gradient_change)  a twin's D less the base's. It follows direction() on
//                                               that coordinate, and may use what that left in the Step
//     kSlots, kTwinSlots                        how many numbers those two states hold; they start at 0
//     kRotationInvariant                        false if it must see the gradient in the user's coordinates
#pragma once

#include "kernels/core/one_of.hpp"
#include "kernels/core/rules/adaptive.hpp"
#include "kernels/core/rules/momentum.hpp"
#include "kernels/core/rules/sgd.hpp"

namespace twinsgd {

using RuleKind = OneOf<Sgd, Momentum, Adaptive>;

inline constexpr int kMostSlots = 3;

}  // namespace twinsgd
