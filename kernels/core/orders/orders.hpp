// The table of orders. An order says which slot of the sample each draw takes.
//
//   kName                               the value of `sampling`, and its text in the store's keys
//   kRevisits                           false if no slot is drawn twice, so that there are at most n draws
//   kEpochs                             whether it takes a slot at most once an epoch; then batch <= n
//   slot(stream, draw)                  the slot of one draw
//   slots(stream, first, out)           the same for a run of draws; its start and length are multiples of 4
//   mass_to_come(shape, twin, later)    for a twin that has been hit: n times the expected importance weight
//                                       of its later hits, given the draws so far. U in docs/methods.md
//   planned_mass(shape, weights, slot)  optional: Twin::planned_mass
#pragma once

#include "kernels/core/one_of.hpp"
#include "kernels/core/orders/reshuffle.hpp"
#include "kernels/core/orders/shuffle_once.hpp"
#include "kernels/core/orders/single_pass.hpp"
#include "kernels/core/orders/with_replacement.hpp"

namespace twinsgd {

using OrderKind = OneOf<WithReplacement, SinglePass, Reshuffle, ShuffleOnce>;

}  // namespace twinsgd
