// The streams of kernels/core/random.hpp, a vector of counters at a time.
#pragma once

#include <algorithm>

#include "kernels/core/random.hpp"
#include "kernels/cpu/twice.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

using WideTag = hn::ScalableTag<u64>;
using WordTag = hn::ScalableTag<u32>;
using Wide = hn::Vec<WideTag>;
using WordVector = hn::Vec<WordTag>;
inline constexpr size_t kCounters = hn::MaxLanes(WideTag());

/// Counters advanced together: a round's multiply must wait for the last, so one vector would stall.
inline constexpr size_t kInFlight = 4;
/// Outputs are written in whole groups of this many words.
inline constexpr size_t kWordGroup = 4 * kCounters * kInFlight;

/// Each word sits in the low half of a 64-bit lane, where the widening multiply reads it. The high
/// halves hold leftovers that nothing reads.
struct Counter {
  Wide word[4];
};

inline Wide times(const Wide& a, const WordVector& b) { return hn::MulEven(hn::BitCast(WordTag(), a), b); }

/// The low halves of a and b, alternating.
inline WordVector zip_low(const Wide& a, const Wide& b) {
  return hn::OddEven(hn::BitCast(WordTag(), hn::ShiftLeft<32>(b)), hn::BitCast(WordTag(), a));
}

inline WordVector zip_high(const Wide& a, const Wide& b) {
  return hn::OddEven(hn::BitCast(WordTag(), b), hn::BitCast(WordTag(), hn::ShiftRight<32>(a)));
}

class Philox {
 public:
  explicit Philox(Key key) {
    for (int round = 0; round < kPhiloxRounds; ++round) {
      keys_[round][0] = hn::Set(WideTag(), key.low + round * kPhiloxKeySteps.low);
      keys_[round][1] = hn::Set(WideTag(), key.high + round * kPhiloxKeySteps.high);
    }
  }

  HWY_INLINE void encrypt(Counter (&counters)[kInFlight]) const {
    const WordVector first = hn::Set(WordTag(), kPhiloxMultipliers.low);
    const WordVector second = hn::Set(WordTag(), kPhiloxMultipliers.high);
    TWINSGD_UNROLL
    for (int round = 0; round < kPhiloxRounds; ++round) {
      TWINSGD_UNROLL
      for (size_t i = 0; i < kInFlight; ++i) {
        const Wide* c = counters[i].word;
        const Wide a = times(c[0], first);
        const Wide b = times(c[2], second);
        counters[i] = {{hn::Xor3(c[1], keys_[round][0], hn::ShiftRight<32>(b)), b,
                        hn::Xor3(c[3], keys_[round][1], hn::ShiftRight<32>(a)), a}};
      }
    }
  }

 private:
  Wide keys_[kPhiloxRounds][2];
};

/// draw() at positions first, first + 1, ...; `first` is a multiple of 4 and `count` is rounded up
/// to kWordGroup.
inline void fill_draws(const Philox& philox, const Stream& stream, u64 first, size_t count, Range range,
                       u32* out) {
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
      hn::StoreInterleaved2(zip_high(product[0], product[2]), zip_high(product[1], product[3]), WordTag(),
                            out + done + 4 * kCounters * i);
    }
    if (HWY_UNLIKELY(!hn::AllTrue(WordTag(), hn::Eq(least, threshold)))) {
      for (size_t i = done; i < done + kWordGroup; ++i) out[i] = draw(stream, first + i, range);
    }
  }
}

/// The words of the counters (index[i], tag[i]): words 0 and 2 go to `even`, 1 and 3 to `odd`.
inline void fill_words(const Philox& philox, u64 replicate, const u32* index, const u32* tag, size_t count,
                       u32* even, u32* odd) {
  const hn::Rebind<u32, WideTag> half;
  for (size_t done = 0; done < count; done += kCounters * kInFlight) {
    Counter counters[kInFlight];
    TWINSGD_UNROLL
    for (size_t i = 0; i < kInFlight; ++i) {
      const size_t at = done + i * kCounters;
      counters[i] = {{hn::PromoteTo(WideTag(), hn::LoadU(half, index + at)), hn::Zero(WideTag()),
                      hn::Set(WideTag(), replicate), hn::PromoteTo(WideTag(), hn::LoadU(half, tag + at))}};
    }
    philox.encrypt(counters);
    TWINSGD_UNROLL
    for (size_t i = 0; i < kInFlight; ++i) {
      const Wide* c = counters[i].word;
      hn::StoreU(zip_low(c[0], c[2]), WordTag(), even + 2 * (done + i * kCounters));
      hn::StoreU(zip_low(c[1], c[3]), WordTag(), odd + 2 * (done + i * kCounters));
    }
  }
}

/// draw() at each of `count` positions, which need not be near one another. Both arrays must have room
/// for `count` rounded up to kCounters * kInFlight.
inline void gather_draws(const Philox& philox, const Stream& stream, const u32* positions, size_t count,
                         Range range, u32* out) {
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
      for (size_t i = done; i < done + kCounters * kInFlight; ++i) out[i] = draw(stream, positions[i], range);
    }
  }
}

/// four_variates() for `blocks` blocks of each listed point, back to back. Writes up to kWordGroup
/// numbers past the end.
template <class Model, class Real>
void fill_variates(const Philox& philox, const Stream& stream, const u32* points, size_t count, u32 blocks,
                   Real* out) {
  using V = Twice<Pack<Real>>;
  constexpr size_t kTile = 128;
  alignas(64) u32 index[kTile + kWordGroup];
  alignas(64) u32 tag[kTile + kWordGroup];
  alignas(64) u32 even[2 * kTile];
  alignas(64) u32 odd[2 * kTile];
  const u32 lanes = hn::Lanes(WordTag());
  const WordVector steps = hn::ShiftLeft<8>(hn::Iota(WordTag(), 0));
  size_t point = 0;
  u32 block = 0;
  while (point < count) {
    size_t size = 0;
    while (size < kTile && point < count) {
      const u32 run = std::min({blocks - block, lanes, u32(kTile - size)});
      hn::StoreU(hn::Set(WordTag(), points[point]), WordTag(), index + size);
      hn::StoreU(hn::Add(hn::Set(WordTag(), stream.tag(block)), steps), WordTag(), tag + size);
      size += run;
      block += run;
      if (block == blocks) {
        block = 0;
        ++point;
      }
    }
    std::fill_n(index + size, kCounters * kInFlight, 0);
    std::fill_n(tag + size, kCounters * kInFlight, 0);
    fill_words(philox, stream.replicate, index, tag, size, even, odd);
    for (size_t i = 0; i < 2 * size; i += V::kLanes) {
      V first;
      V second;
      Model::variates(
          WordPair<V>{V::load_magnitudes(even + i), V::load_signs(even + i), V::load_integers(odd + i)},
          first, second);
      first.store_alternating(second, out + 2 * i);
    }
    out += 4 * size;
  }
}

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
