// The discrete draws of kernels/core/random.hpp, in bulk.
#pragma once

#include "kernels/core/expect.hpp"
#include "kernels/cpu/random/philox.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

/// For the rare word that is rejected. Inlined, it would take registers from the loops below.
HWY_NOINLINE inline u32 draw_alone(const Stream& stream, u64 position, Range range) {
  return draw(stream, position, range);
}

/// draw() at positions first, first + 1, ...; `first` is a multiple of 4 and `count` is rounded up
/// to kWordGroup.
HWY_NOINLINE inline void fill_draws(const Philox& philox, const Stream& stream, u64 first, size_t count,
                                    Range range, u32* out) {
  TWINSGD_EXPECT(first % 4 == 0);
  const WordVector size = hn::Set(WordTag(), range.size);
  const WordVector threshold = hn::BitCast(WordTag(), hn::Set(WideTag(), range.threshold));
  const Wide replicate = hn::Set(WideTag(), stream.replicate);
  const Wide tag = hn::Set(WideTag(), stream.tag(0));
  Wide index = hn::Iota(WideTag(), first / 4);
  for (size_t done = 0; done < count; done += kWordGroup) {
    Counter counters[kInFlight];
    TWINSGD_UNROLL
    for (size_t i = 0; i < kInFlight; ++i) {
      counters[i] = {{index, hn::ShiftRight<32>(index), replicate, tag}};
      index = hn::Add(index, hn::Set(WideTag(), kCounters));
    }
    philox.encrypt(counters);
    WordVector least = threshold;
    TWINSGD_UNROLL
    for (size_t i = 0; i < kInFlight; ++i) {
      Wide product[4];
      TWINSGD_UNROLL
      for (int word = 0; word < 4; ++word) {
        product[word] = times(counters[i].word[word], size);
        least = hn::Min(least, hn::BitCast(WordTag(), product[word]));
      }
      store_zipped(zip_high(product[0], product[2]), zip_high(product[1], product[3]),
                   out + done + 4 * kCounters * i);
    }
    if (HWY_UNLIKELY(!hn::AllTrue(WordTag(), hn::Eq(least, threshold)))) {
      for (size_t i = done; i < done + kWordGroup; ++i) out[i] = draw_alone(stream, first + i, range);
    }
  }
}

/// draw() at each of `count` positions, which need not be near one another. Both arrays must have room
/// for `count` rounded up to kCounters * kInFlight.
HWY_NOINLINE inline void gather_draws(const Philox& philox, const Stream& stream, const u32* positions,
                                      size_t count, Range range, u32* out) {
  const hn::Rebind<u32, WideTag> half;
  const WordVector size = hn::Set(WordTag(), range.size);
  const WordVector threshold = hn::BitCast(WordTag(), hn::Set(WideTag(), range.threshold));
  for (size_t done = 0; done < count; done += kCounters * kInFlight) {
    Wide position[kInFlight];
    Counter counters[kInFlight];
    TWINSGD_UNROLL
    for (size_t i = 0; i < kInFlight; ++i) {
      position[i] = hn::PromoteTo(WideTag(), hn::LoadU(half, positions + done + i * kCounters));
      counters[i] = {{hn::ShiftRight<2>(position[i]), hn::Zero(WideTag()),
                      hn::Set(WideTag(), stream.replicate), hn::Set(WideTag(), stream.tag(0))}};
    }
    philox.encrypt(counters);
    WordVector least = threshold;
    TWINSGD_UNROLL
    for (size_t i = 0; i < kInFlight; ++i) {
      const Wide* c = counters[i].word;
      const auto odd = hn::TestBit(position[i], hn::Set(WideTag(), 1));
      const auto upper = hn::TestBit(position[i], hn::Set(WideTag(), 2));
      const Wide product = times(
          hn::IfThenElse(upper, hn::IfThenElse(odd, c[3], c[2]), hn::IfThenElse(odd, c[1], c[0])), size);
      least = hn::Min(least, hn::BitCast(WordTag(), product));
      hn::StoreU(hn::TruncateTo(half, hn::ShiftRight<32>(product)), half, out + done + i * kCounters);
    }
    if (HWY_UNLIKELY(!hn::AllTrue(WordTag(), hn::Eq(least, threshold)))) {
      for (size_t i = done; i < done + kCounters * kInFlight; ++i)
        out[i] = draw_alone(stream, positions[i], range);
    }
  }
}

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
