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

namespace twinsgd {

/// Each draw is uniform on the sample, and independent of the others.
struct WithReplacement {
  static constexpr const char* kName = "with-replacement";
  static constexpr bool kRevisits = true, kEpochs = false;

  static TWINSGD_HD u32 slot(const IndexStream& stream, u64 at) {
    return draw(stream.random, at, stream.shape.slots);
  }

  template <int Count>
  static TWINSGD_HD void slots(const IndexStream& stream, u64 first, u32 (&out)[Count]) {
    TWINSGD_UNROLL
    for (int i = 0; i < Count; i += 4) draw_four(stream.random, (first + i) / 4, stream.shape.slots, out + i);
  }

  static TWINSGD_HD double mass_to_come(const SampleShape&, const Twin&, const DrawsToCome& later) {
    return double(later.total);
  }
};

/// Each draw takes the next slot, and none is seen twice.
struct SinglePass {
  static constexpr const char* kName = "single-pass";
  static constexpr bool kRevisits = false, kEpochs = true;

  static TWINSGD_HD u32 slot(const IndexStream&, u64 at) { return u32(at); }

  template <int Count>
  static TWINSGD_HD void slots(const IndexStream&, u64 first, u32 (&out)[Count]) {
    for (int i = 0; i < Count; ++i) out[i] = u32(first + i);
  }

  /// The slots that have not been seen are exchangeable, so they share what is left evenly.
  static TWINSGD_HD double mass_to_come(const SampleShape& shape, const Twin& twin,
                                        const DrawsToCome& later) {
    if (twin.mass != 0 || later.total == 0) return 0;
    return double(later.total) * shape.slots.size / double(shape.slots.size - later.first);
  }
};

/// Every epoch takes the slots in one order. A sample's points are exchangeable, so that can be 0, 1, 2, ...
struct ShuffleOnce {
  static constexpr const char* kName = "shuffle-once";
  static constexpr bool kRevisits = true, kEpochs = true;

  static TWINSGD_HD u32 slot(const IndexStream& stream, u64 at) { return u32(at % stream.shape.epoch); }

  template <int Count>
  static TWINSGD_HD void slots(const IndexStream& stream, u64 first, u32 (&out)[Count]) {
    u32 next = slot(stream, first);
    for (int i = 0; i < Count; ++i) {
      out[i] = next;
      next = next + 1 == stream.shape.epoch ? 0 : next + 1;
    }
  }

  static TWINSGD_HD u64 planned_mass(const SampleShape& shape, const ImportanceWeights& weights, u32 slot) {
    u64 mass = 0;
    for (u64 at = slot; slot < shape.epoch && at < weights.pieces[weights.count].start;) {
      const WeightPiece* piece = &weights.piece_of(at);
      const u64 hits = ceil_div<u64>(piece[1].start - at, shape.epoch);
      mass += hits * piece->weight;
      at += hits * shape.epoch;
    }
    return mass;
  }

  static TWINSGD_HD double mass_to_come(const SampleShape& shape, const Twin& twin, const DrawsToCome&) {
    return double(shape.slots.size) * double(twin.planned_mass - twin.mass);
  }
};

using OrderKind = OneOf<WithReplacement, SinglePass, Reshuffle, ShuffleOnce>;

}  // namespace twinsgd
