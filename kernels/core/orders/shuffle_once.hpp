// Every epoch takes the slots in one order. A sample's points are exchangeable, so that can be 0, 1, 2, ...
#pragma once

#include "kernels/core/orders/index_stream.hpp"

namespace twinsgd {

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
    for (u64 at = slot; at < weights.pieces[weights.count].start;) {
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

}  // namespace twinsgd
