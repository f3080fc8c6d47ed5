// Philox4x32-10, a vector of counters at a time.
#pragma once

#include <algorithm>

#include "kernels/core/random.hpp"
#include "kernels/cpu/simd/pack_pair.hpp"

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
#if HWY_TARGET <= HWY_AVX3
  // g++ does not merge the shuffle with the blend.
  return {_mm512_mask_shuffle_epi32(a.raw, 0xAAAA, b.raw, _MM_PERM_CCAA)};
#else
  return hn::OddEven(hn::DupEven(hn::BitCast(WordTag(), b)), hn::BitCast(WordTag(), a));
#endif
}

inline WordVector zip_high(const Wide& a, const Wide& b) {
#if HWY_TARGET <= HWY_AVX3
  return {_mm512_mask_shuffle_epi32(b.raw, 0x5555, a.raw, _MM_PERM_DDBB)};
#else
  return hn::OddEven(hn::BitCast(WordTag(), b), hn::DupOdd(hn::BitCast(WordTag(), a)));
#endif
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

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
