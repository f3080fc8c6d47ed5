// The definition's draws in vector registers, where there are enough of them.
#include "kernels/cpu/common.hpp"

#include "kernels/cpu/array_steps.hpp"
#include "kernels/cpu/random/slots.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

namespace {

constexpr u32 kFewestInBulk = 16, kDrawsAtOnce = 1024;

void slots_in_bulk(const batched::Draw& draw) {
  const Sampler& sampler = draw.sampler;
  const bool uniform = draw.kind == batched::Draw::kAnySlots;
  const Key key = uniform ? draw.key : sampler.index_key;
  const Philox philox(key);
  const u32 lead = draw.start % 4;
  u32 slots[kDrawsAtOnce + 4 + 2 * kWordGroup];
  for (u32 r = 0; r < draw.shape[batched::kReplicates]; ++r) {
    for (u32 done = 0; done < draw.count; done += kDrawsAtOnce) {
      const u32 count = std::min(kDrawsAtOnce, draw.count - done);
      fill_slots(uniform ? OrderKind() : sampler.order, philox, {{key, draw.first + r}, sampler.shape},
                 draw.start + done - lead, lead + count, slots);
      std::copy_n(slots + lead, count, &draw.out[{{r, 0, done, 0}}]);
    }
  }
}

void rows_in_bulk(const batched::Draw& draw) {
  const Sampler& sampler = draw.sampler;
  const Philox philox(sampler.sample_key);
  const u32 all = draw.shape[batched::kRows];
  u32 slots[kDrawsAtOnce] = {}, rows[kDrawsAtOnce];
  for (u32 r = 0; r < draw.shape[batched::kReplicates]; ++r) {
    for (u32 done = 0; done < all; done += kDrawsAtOnce) {
      const u32 count = std::min(kDrawsAtOnce, all - done);
      std::copy_n(&draw.in[{{r, 0, done, 0}}], count, slots);
      sampler.split
          ? permute_each(sampler.pool_order(draw.first + r), Sampler::kSplitEpoch, slots, count, rows)
          : gather_draws(philox, sampler.sample_stream(draw.first + r), slots, count, sampler.rows, rows);
      std::copy_n(rows, count, &draw.out[{{r, 0, done, 0}}]);
    }
  }
}

void hits_in_bulk(const batched::Draw& draw) {
  const u32 runs = draw.shape[batched::kRuns];
  for (u32 r = 0; r < draw.shape[batched::kReplicates]; ++r) {
    const double* slots = &draw.in[{{r, 0, 0, 0}}];
    for (Twin& twin : std::span(draw.twins + size_t(r) * runs + 1, runs - 1)) {
      const double own = twin.slot;
      for (u32 j = 0; j < draw.count; ++j) {
        if (HWY_UNLIKELY(slots[j] == own)) draw.sampler.record_hit(twin, draw.start + j);
      }
    }
  }
}

}  // namespace

bool draw_in_bulk(const batched::Draw& draw) {
  using batched::Draw;
  const bool slots =
      (draw.kind == Draw::kSlots || draw.kind == Draw::kAnySlots) && draw.count >= kFewestInBulk;
  const bool rows = draw.kind == Draw::kPoolRows && draw.shape[batched::kRows] >= kFewestInBulk &&
                    draw.in.steps[batched::kRows] == 1 && draw.shape[batched::kRuns] == 1 &&
                    draw.sampler.rows.size > Reshuffle::kMostInAWord;
  if (slots) slots_in_bulk(draw);
  if (rows) rows_in_bulk(draw);
  if (draw.kind == Draw::kHits) hits_in_bulk(draw);
  return slots || rows || draw.kind == Draw::kHits;
}

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
