// Every random stream: its name, its counter, and how its bits become draws.
#pragma once

#ifdef TWINSGD_CURAND
#include <cuda_runtime.h>
#define QUALIFIERS static inline __host__ __device__
#include <curand_philox4x32_x.h>
#undef QUALIFIERS
#endif

#include "kernels/core/math.hpp"

namespace twinsgd {

/// Part of every stored result's key. Raise it when a draw or its use changes.
inline constexpr int kStreamVersion = 4;

enum class Purpose : u32 {
  kIndex,        ///< The slot used at update k: word k % 4 at index k / 4.
  kSample,       ///< A slot's pool row (word slot % 4 at index slot / 4), or its variates (index slot).
  kReplacement,  ///< The point that twin `index` sees instead.
  kAim,          ///< The slot or update that twin `index` aims at; the block numbers its candidates.
  kChoice,       ///< Which candidate twin `index` keeps.
  kRotation,     ///< Random eigenbases.
  kSyntheticRow,
  kSyntheticDirection,
  kSyntheticFlip,
  kInstance,      ///< Random instances of algebraic claims.
  kBlock,         ///< The first block of the pool on which a replicate's risks are sampled.
  kEstimateSlot,  ///< The slots from which a preconditioner is estimated, numbered like kIndex.
  kProbe,         ///< The Gaussian vectors with which it is sketched and normalised.
  kSigns,         ///< AdaHessian's signs at update `index`.
  kStart,         ///< A network's first parameters.
};

struct Key {
  u32 low, high;
};

struct Words {
  u32 word[4];
};

/// Philox4x32-10 of Salmon, Moraes, Dror and Shaw (2011), for the host. The GPU uses cuRAND's.
inline constexpr int kPhiloxRounds = 10;
inline constexpr Key kPhiloxMultipliers = {0xD2511F53, 0xCD9E8D57};
inline constexpr Key kPhiloxKeySteps = {0x9E3779B9, 0xBB67AE85};

inline __attribute__((always_inline)) Words philox_on_host(Words c, Key key) {
#ifndef __CUDACC__
  TWINSGD_UNROLL
#endif
  for (int round = 0; round < kPhiloxRounds; ++round) {
    const u64 a = u64(kPhiloxMultipliers.low) * c.word[0];
    const u64 b = u64(kPhiloxMultipliers.high) * c.word[2];
    c = {{u32(b >> 32) ^ c.word[1] ^ key.low, u32(b), u32(a >> 32) ^ c.word[3] ^ key.high, u32(a)}};
    key = {key.low + kPhiloxKeySteps.low, key.high + kPhiloxKeySteps.high};
  }
  return c;
}

/// SplitMix64's finaliser: a bijection, so distinct seeds never share a key.
TWINSGD_HD u64 scramble(u64 x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

TWINSGD_HD Key key_of(u64 seed, Purpose purpose) {
  const u64 hash = scramble(scramble(seed) + 0x9E3779B97F4A7C15 * (u64(purpose) + 1));
  return {u32(hash), u32(hash >> 32)};
}

/// One replicate's share of the stream for one purpose.
struct Stream {
  Key key;
  u64 replicate;  ///< 40 bits.

  /// The last word of the counter; `block` has 24 bits.
  TWINSGD_HD u32 tag(u32 block) const { return u32(replicate >> 32) | (block << 8); }

  TWINSGD_HD Words operator()(u64 index, u32 block) const {
#ifdef TWINSGD_CURAND
    const uint4 out = curand_Philox4x32_10(uint4{u32(index), u32(index >> 32), u32(replicate), tag(block)},
                                           uint2{key.low, key.high});
    return {{out.x, out.y, out.z, out.w}};
#else
    return philox_on_host({{u32(index), u32(index >> 32), u32(replicate), tag(block)}}, key);
#endif
  }
};

/// Uniform on [0, size) by Lemire's multiply-and-reject, which has no modulo bias.
struct Range {
  u32 size;
  u32 threshold;  ///< A product whose low word is below this is drawn again.

  static TWINSGD_HD Range of(u32 size) { return {size, size == 0 ? 0 : (0U - size) % size}; }
};

/// Avoids indexing by a variable, which would move the words out of a GPU's registers.
TWINSGD_HD u32 word_at(const Words& words, u64 position) {
  const u32 even = (position & 2) != 0 ? words.word[2] : words.word[0];
  const u32 odd = (position & 2) != 0 ? words.word[3] : words.word[1];
  return (position & 1) != 0 ? odd : even;
}

/// Draw number `position` of a stream that yields four to a counter, given that counter's word.
TWINSGD_HD u32 finish_draw(const Stream& stream, u64 position, u32 word, Range range) {
  u64 product = u64(word) * range.size;
  for (u32 retry = 1; u32(product) < range.threshold; ++retry) {
    product = u64(word_at(stream(position >> 2, retry), position)) * range.size;
  }
  return u32(product >> 32);
}

/// The upper half of the product. nvcc would take four instructions for the plain form.
TWINSGD_HD u32 high_product(u32 a, u32 b) {
#ifdef __CUDA_ARCH__
  return __umulhi(a, b);
#else
  return u32(u64(a) * b >> 32);
#endif
}

/// finish_draw() from the first try. One loop takes every try, since each copy of Philox is slow to compile.
TWINSGD_HD u32 draw(const Stream& stream, u64 position, Range range) {
  TWINSGD_NO_UNROLL
  for (u32 retry = 0;; ++retry) {
    const u32 word = word_at(stream(position >> 2, retry), position);
    if (word * range.size >= range.threshold) return high_product(word, range.size);
  }
}

/// draw() at the four positions of one counter.
TWINSGD_HD void draw_four(const Stream& stream, u64 counter, Range range, u32* out) {
  constexpr u32 kUnset = 0xFFFFFFFF;  // Above any draw.
  for (int j = 0; j < 4; ++j) out[j] = kUnset;
  TWINSGD_NO_UNROLL
  for (u32 retry = 0; max_of(max_of(out[0], out[1]), max_of(out[2], out[3])) == kUnset; ++retry) {
    const Words words = stream(counter, retry);
    TWINSGD_UNROLL
    for (int j = 0; j < 4; ++j) {
      const bool accepted = (out[j] == kUnset) & (words.word[j] * range.size >= range.threshold);
      out[j] = accepted ? high_product(words.word[j], range.size) : out[j];
    }
  }
}

/// draw() in place of each position. The first loop has no branch, so that it can be vectorised.
template <int Count>
TWINSGD_HD void draw_each(const Stream& stream, u64 (&values)[Count], Range range) {
  u32 words[Count];
  TWINSGD_KEEP_LOOP
  for (int i = 0; i < Count; ++i) words[i] = word_at(stream(values[i] >> 2, 0), u32(values[i]));
  TWINSGD_KEEP_LOOP
  for (int i = 0; i < Count; ++i) values[i] = finish_draw(stream, values[i], words[i], range);
}

TWINSGD_HD u64 wide_word(const Words& words) { return words.word[0] | (u64(words.word[1]) << 32); }

/// Uniform on [0, size) for a 64-bit size, given the word of its first try. `block` is below 256; retries use
/// the bits above it.
TWINSGD_HD u64 finish_wide(const Stream& stream, u64 index, u32 block, u64 word, u64 size) {
  for (u32 retry = 1;; ++retry) {
    const auto product = __uint128_t(word) * size;
    if (u64(product) >= size || u64(product) >= (0 - size) % size) return u64(product >> 64);
    word = wide_word(stream(index, block | (retry << 8)));
  }
}

TWINSGD_HD u64 draw_wide(const Stream& stream, u64 index, u32 block, u64 size) {
  return finish_wide(stream, index, block, wide_word(stream(index, block)), size);
}

/// draw_wide() for the blocks from 0.
template <int Count>
TWINSGD_HD void draw_each_wide(const Stream& stream, u64 index, u64 size, u64 (&out)[Count]) {
  TWINSGD_KEEP_LOOP
  for (int i = 0; i < Count; ++i) out[i] = wide_word(stream(index, i));
  TWINSGD_KEEP_LOOP
  for (int i = 0; i < Count; ++i) out[i] = finish_wide(stream, index, i, out[i], size);
}

/// Two words as numbers, from which a model makes two variates.
template <class V>
struct WordPair {
  V magnitude;    ///< The first word without its lowest bit.
  V sign;         ///< +0 or -0, from that bit.
  V signed_word;  ///< The second word, in two's complement.
};

template <std::floating_point T>
TWINSGD_HD WordPair<T> word_pair(u32 first, u32 second) {
  return {T(std::int32_t(first >> 1)), T(same_bits<float>(first << 31)), T(std::int32_t(second))};
}

/// Box-Muller with a signed radius, so that the angle need only cover half of the circle.
template <class V>
TWINSGD_HD void standard_normals(const WordPair<V>& bits, V& first, V& second) {
  constexpr double kUnit = 3.141592653589793 * 0x1p-32;
  const V uniform = mul_add(bits.magnitude, constant<V>(0x1p-31), constant<V>(0x1p-32));
  const V radius = with_sign(gaussian_radius(uniform), bits.sign);
  V sine;
  V cosine;
  sine_and_cosine(mul_add(bits.signed_word, constant<V>(kUnit), constant<V>(kUnit / 2)), sine, cosine);
  first = radius * cosine;
  second = radius * sine;
}

/// Coordinates 4 block to 4 block + 3 of the point numbered `index`, before colouring.
template <class Model, class Real>
TWINSGD_HD void four_variates(const Stream& stream, u64 index, u32 block, Real* out) {
  const Words words = stream(index, block);
  Model::variates(word_pair<Real>(words.word[0], words.word[1]), out[0], out[1]);
  Model::variates(word_pair<Real>(words.word[2], words.word[3]), out[2], out[3]);
}

}  // namespace twinsgd
