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

/// Reshuffle::permuted() on a run of places of one epoch, with its keys drawn once.
HWY_NOINLINE HWY_FLATTEN inline void permute_run(const IndexStream& stream, u64 epoch, u32 first, u32 count,
                                                 u32* out) {
  const SampleShape shape = stream.shape;
  if (epoch == 0) return std::iota(out, out + count, first);
  if (shape.slots.size <= Reshuffle::kMostInAWord) {
    const u64 order = Reshuffle::small_permutation(stream, epoch);
    for (u32 i = 0; i < count; ++i) out[i] = u32(order >> 4 * (first + i)) & 15;
    return;
  }
  Words keys[FeistelPlace::kStages];
  for (u32 stage = 0; stage < FeistelPlace::kStages; ++stage) keys[stage] = stream.random(epoch, stage);
  constexpr u32 kRun = 64;
  FeistelPlace next{first / shape.columns, first % shape.columns};
  for (u32 done = 0; done < count; done += kRun) {
    u32 rows[kRun];
    u32 columns[kRun];
    const u32 size = round_up(std::min(kRun, count - done), 16U);
    for (u32 i = 0; i < size; ++i) {
      rows[i] = next.row;
      columns[i] = next.column;
      if (++next.column == shape.columns) next = {next.row + 1, 0};
    }
    for (const Words& stage : keys) {
      TWINSGD_KEEP_LOOP
      for (u32 i = 0; i < size; ++i) {
        FeistelPlace at{rows[i], columns[i]};
        at.mix(stage, shape);
        rows[i] = at.row;
        columns[i] = at.column;
      }
    }
    for (u32 i = 0; i < std::min(kRun, count - done); ++i) {
      FeistelPlace at{rows[i], columns[i]};
      while (HWY_UNLIKELY(at.place(shape) >= shape.slots.size)) {
        for (const Words& stage : keys) at.mix(stage, shape);
      }
      out[done + i] = at.place(shape);
    }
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
