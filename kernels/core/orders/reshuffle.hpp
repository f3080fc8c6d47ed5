// Each epoch takes the slots in a fresh random order. The slot of any draw is worked out from its number, so
// a replicate stores no permutation. A sample's points are exchangeable, so the first epoch can be in order.
#pragma once

#include "kernels/core/orders/index_stream.hpp"

namespace twinsgd {

/// A place as row * columns + column, which a Feistel network permutes among all rows * columns places.
struct FeistelPlace {
  /// Of four rounds each. With two stages, pair probabilities at n = 17 are still 0.5% off.
  static constexpr u32 kStages = 3;

  u32 row, column;

  TWINSGD_HD u32 place(const SampleShape& shape) const { return row * shape.columns + column; }

  TWINSGD_HD void mix(const Words& keys, const SampleShape& shape) {
    row = shifted(row, column + keys.word[0], shape.rows);
    column = shifted(column, row + keys.word[1], shape.columns);
    row = shifted(row, column + keys.word[2], shape.rows);
    column = shifted(column, row + keys.word[3], shape.columns);
  }

  TWINSGD_HD void unmix(const Words& keys, const SampleShape& shape) {
    column = shifted<true>(column, row + keys.word[3], shape.columns);
    row = shifted<true>(row, column + keys.word[2], shape.rows);
    column = shifted<true>(column, row + keys.word[1], shape.columns);
    row = shifted<true>(row, column + keys.word[0], shape.rows);
  }

 private:
  /// (value +- a hash of `other` below size) mod size. The hash is MurmurHash3's finaliser.
  template <bool Back = false>
  static TWINSGD_HD u32 shifted(u32 value, u32 other, u32 size) {
    other = (other ^ (other >> 16)) * 0x85EBCA6BU;
    other = (other ^ (other >> 13)) * 0xC2B2AE35U;
    other ^= other >> 16;
    // The high word of other * size. A side of the grid is below 2^16, so this needs no 64 bits and
    // vectorises well.
    const u32 shift = ((other >> 16) * size + ((other & 0xFFFF) * size >> 16)) >> 16;
    value += Back ? size - shift : shift;
    return min_of(value, value - size);
  }
};

struct Reshuffle {
  static constexpr const char* kName = "reshuffle";
  static constexpr bool kRevisits = true, kEpochs = true;
  /// A network on so few places mixes slowly, but their permutation fits one word.
  static constexpr u32 kMostInAWord = 16;

  /// Slot i is in bits 4i to 4i + 3. Fisher and Yates's shuffle, with eight choices from each 64 random bits.
  /// `words` are the epoch's first.
  static TWINSGD_HD u64 small_permutation(const Words& words, u32 size) {
    u64 bits = wide_word(words);
    u64 order = 0xFEDCBA9876543210;
    TWINSGD_NO_UNROLL
    for (u32 last = size - 1; last > 0; --last) {
      if (last == 7) bits = words.word[2] | u64(words.word[3]) << 32;
      const auto product = __uint128_t(bits) * (last + 1);
      bits = u64(product);
      const u32 other = u32(product >> 64);
      const u64 difference = ((order >> 4 * last) ^ (order >> 4 * other)) & 15;
      order ^= (difference << 4 * last) ^ (difference << 4 * other);
    }
    return order;
  }

  static TWINSGD_HD u32 permuted(const IndexStream& stream, u64 epoch, u32 place) {
    const SampleShape& shape = stream.shape;
    if (epoch == 0) return place;
    FeistelPlace at{place / shape.columns, place % shape.columns};
    // A place beyond n is permuted again, which gives a permutation of those below n.
    do {
      TWINSGD_NO_UNROLL
      for (u32 stage = 0; stage < FeistelPlace::kStages; ++stage) {
        // Both kinds of permutation share this copy of Philox, which every GPU stepper has to compile.
        const Words words = stream.random(epoch, stage);
        if (shape.slots.size <= kMostInAWord)
          return u32(small_permutation(words, shape.slots.size) >> 4 * place) & 15;
        at.mix(words, shape);
      }
    } while (at.place(shape) >= shape.slots.size);
    return at.place(shape);
  }

  /// The inverse of permuted(), for a later epoch with more than kMostInAWord slots.
  static TWINSGD_HD u32 place_of(const IndexStream& stream, u64 epoch, u32 slot) {
    const SampleShape& shape = stream.shape;
    FeistelPlace at{slot / shape.columns, slot % shape.columns};
    do {
      TWINSGD_NO_UNROLL
      for (u32 stage = FeistelPlace::kStages; stage-- > 0;) at.unmix(stream.random(epoch, stage), shape);
    } while (at.place(shape) >= shape.slots.size);
    return at.place(shape);
  }

  static TWINSGD_HD u32 slot(const IndexStream& stream, u64 at) {
    return permuted(stream, at / stream.shape.epoch, u32(at % stream.shape.epoch));
  }

  /// The results are shifted in, since a GPU cannot index its registers.
  template <int Count>
  static TWINSGD_HD void slots(const IndexStream& stream, u64 first, u32 (&out)[Count]) {
    for (u32& slot : out) slot = 0;
    TWINSGD_NO_UNROLL
    for (int i = 0; i < Count; ++i) {
      for (int j = 1; j < Count; ++j) out[j - 1] = out[j];
      out[Count - 1] = slot(stream, first + i);
    }
  }

  /// Later epochs are uniform over all slots, and the rest of this one over those that it has not used.
  static TWINSGD_HD double mass_to_come(const SampleShape& shape, const Twin& twin,
                                        const DrawsToCome& later) {
    const u32 used = u32(later.first % shape.epoch);
    const u64 in_later_epochs = later.weights.from(later.first - used + shape.epoch);
    if (twin.mass != 0 && twin.last_hit >= later.first - used) return double(in_later_epochs);
    return double(in_later_epochs) +
           double(later.total - in_later_epochs) * shape.slots.size / (shape.slots.size - used);
  }
};

}  // namespace twinsgd
