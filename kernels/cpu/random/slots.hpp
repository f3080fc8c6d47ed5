// The slots of a run of draws, for each order of kernels/core/orders.
#pragma once

#include "kernels/core/orders/orders.hpp"
#include "kernels/cpu/random/draws.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

template <class Order>
HWY_NOINLINE HWY_FLATTEN void fill_slots(Order, const Philox&, const IndexStream& stream, u64 first,
                                         size_t count, u32* out) {
  for (size_t done = 0; done < count; done += 32) {
    u32 slots[32];
    Order::slots(stream, first + done, slots);
    std::copy_n(slots, 32, out + done);
  }
}

inline void fill_slots(WithReplacement, const Philox& philox, const IndexStream& stream, u64 first,
                       size_t count, u32* out) {
  fill_draws(philox, stream.random, first, count, stream.shape.slots, out);
}

/// Reshuffle::permuted(), or with `Back` its inverse, on many places of one epoch. Its keys are drawn once.
template <bool Back = false>
class RunPermutation {
 public:
  static constexpr u32 kRun = 64;

  RunPermutation(const IndexStream& stream, u64 epoch) : shape_(stream.shape) {
    for (u32 i = 0; i < kStages; ++i) keys_[i] = stream.random(epoch, Back ? kStages - 1 - i : i);
  }

  /// `next_place()` gives each of at most kRun places in turn.
  template <class NextPlace>
  HWY_INLINE void apply(u32 count, u32* out, NextPlace next_place) const {
    u32 rows[kRun] = {};
    u32 columns[kRun] = {};
    for (u32 i = 0; i < count; ++i) {
      const FeistelPlace at = next_place();
      rows[i] = at.row;
      columns[i] = at.column;
    }
    const u32 size = round_up(count, 16U);
    for (const Words& stage : keys_) {
      TWINSGD_KEEP_LOOP
      for (u32 i = 0; i < size; ++i) {
        FeistelPlace at{rows[i], columns[i]};
        mix(at, stage);
        rows[i] = at.row;
        columns[i] = at.column;
      }
    }
    for (u32 i = 0; i < count; ++i) {
      FeistelPlace at{rows[i], columns[i]};
      while (HWY_UNLIKELY(at.place(shape_) >= shape_.slots.size)) {
        for (const Words& stage : keys_) mix(at, stage);
      }
      out[i] = at.place(shape_);
    }
  }

 private:
  static constexpr u32 kStages = FeistelPlace::kStages;

  HWY_INLINE void mix(FeistelPlace& at, const Words& keys) const {
    Back ? at.unmix(keys, shape_) : at.mix(keys, shape_);
  }

  const SampleShape shape_;
  Words keys_[kStages];
};

/// On the places from `first`.
template <bool Back = false>
HWY_NOINLINE HWY_FLATTEN void permute_run(const IndexStream& stream, u64 epoch, u32 first, u32 count,
                                          u32* out) {
  if (epoch == 0) return std::iota(out, out + count, first);
  if (stream.shape.slots.size <= Reshuffle::kMostInAWord) {
    TWINSGD_EXPECT(!Back);
    const u64 order = Reshuffle::small_permutation(stream.random(epoch, 0), stream.shape.slots.size);
    for (u32 i = 0; i < count; ++i) out[i] = u32(order >> 4 * (first + i)) & 15;
    return;
  }
  const RunPermutation<Back> permutation(stream, epoch);
  const u32 columns = stream.shape.columns;
  FeistelPlace next{first / columns, first % columns};
  for (u32 done = 0; done < count; done += permutation.kRun) {
    permutation.apply(std::min(permutation.kRun, count - done), out + done, [&] {
      const FeistelPlace at = next;
      if (++next.column == columns) next = {next.row + 1, 0};
      return at;
    });
  }
}

/// On any places, in a later epoch with more than kMostInAWord slots.
HWY_NOINLINE HWY_FLATTEN inline void permute_each(const IndexStream& stream, u64 epoch, const u32* places,
                                                  u32 count, u32* out) {
  const RunPermutation permutation(stream, epoch);
  const u32 columns = stream.shape.columns;
  for (u32 done = 0; done < count; done += permutation.kRun) {
    permutation.apply(std::min(permutation.kRun, count - done), out + done, [&] {
      const u32 place = *places++;
      return FeistelPlace{place / columns, place % columns};
    });
  }
}

inline void fill_slots(Reshuffle, const Philox&, const IndexStream& stream, u64 first, size_t count,
                       u32* out) {
  u64 epoch = first / stream.shape.epoch;
  u32 place = first % stream.shape.epoch;
  for (size_t done = 0; done < count; ++epoch, place = 0) {
    const u32 size = u32(std::min<size_t>(stream.shape.epoch - place, count - done));
    permute_run(stream, epoch, place, size, out + done);
    done += size;
  }
}

/// `first` is a multiple of 4. `count` may be rounded up as by fill_draws().
inline void fill_slots(OrderKind kind, const Philox& philox, const IndexStream& stream, u64 first,
                       size_t count, u32* out) {
  kind.visit([&](auto order) { fill_slots(order, philox, stream, first, count, out); });
}

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
