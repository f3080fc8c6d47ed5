// The lane type of kernels/core as a Highway vector.
//
// Every file that includes this one is compiled once for each instruction set.
// The set is chosen by function attributes, not compiler flags, so that no wide instruction can leak
// into a library function that the linker shares between the copies.
#pragma once

// One more copy, for pool_sgd in f32 on Zen 4, has AVX-512's instructions on 256-bit lanes. Highway has one
// namespace for each instruction set, N_AVX3 for this one, so the linker would merge the two copies'
// functions of one name. The macro gives this copy a namespace of its own.
#ifdef TWINSGD_NARROW
#define N_AVX3 N_AVX3_NARROW
#endif

#include <hwy/detect_targets.h>
#ifdef TWINSGD_SIMD_TARGET
#undef HWY_TARGET
#define HWY_TARGET TWINSGD_SIMD_TARGET
#endif
#include <hwy/highway.h>

#include <cstring>
#include <vector>

#include "kernels/core/lane.hpp"
#include "kernels/core/table_allocator.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using std::size_t;

#ifdef TWINSGD_NARROW
inline constexpr bool kNarrow = true;
#else
inline constexpr bool kNarrow = false;
#endif

/// Stores a[0], b[0], a[1], b[1], ...
template <class Raw, class T>
inline void store_zipped(const Raw& a, const Raw& b, T* to) {
#if HWY_TARGET <= HWY_AVX3
  // Highway 1.0 takes six shuffles for this, where two serve.
  if constexpr (sizeof(Raw) == 64 && sizeof(T) == 4) {
    const hn::ScalableTag<u32> words;
    const auto low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const auto high = _mm512_setr_epi32(8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
    _mm512_storeu_si512(to,
                        _mm512_permutex2var_epi32(hn::BitCast(words, a).raw, low, hn::BitCast(words, b).raw));
    _mm512_storeu_si512(
        to + 16, _mm512_permutex2var_epi32(hn::BitCast(words, a).raw, high, hn::BitCast(words, b).raw));
    return;
  }
#endif
  hn::StoreInterleaved2(a, b, hn::DFromV<Raw>(), to);
}

/// As wide as the instruction set allows, up to `Bytes`.
template <class T, size_t Bytes = (kNarrow ? 32 : 64)>
struct Pack {
  using Scalar = T;
  using Tag = hn::CappedTag<T, Bytes / sizeof(T)>;
  using Raw = hn::Vec<Tag>;
  static constexpr int kLanes = hn::MaxLanes(Tag());

  struct Mask {
    hn::Mask<Tag> raw;
  };

  Raw raw;

  Pack() = default;
  Pack(const Raw& vector) : raw{vector.raw} {}
  explicit Pack(T value) : raw(hn::Set(Tag(), value)) {}

  static Pack load(const T* from) { return hn::LoadU(Tag(), from); }
  void store(T* to) const { hn::StoreU(raw, Tag(), to); }
  void store_alternating(const Pack& other, T* to) const { store_zipped(raw, other.raw, to); }
  T total() const { return hn::GetLane(hn::SumOfLanes(Tag(), raw)); }

  using IntegerTag = hn::Rebind<std::int32_t, Tag>;
  static hn::Vec<IntegerTag> load_words(const u32* from) {
    return hn::BitCast(IntegerTag(), hn::LoadU(hn::Rebind<u32, Tag>(), from));
  }
  static Pack convert(const hn::Vec<IntegerTag>& integers) {
    if constexpr (sizeof(T) == 4) {
      return hn::ConvertTo(Tag(), integers);
    } else {
      return hn::PromoteTo(Tag(), integers);
    }
  }

  /// The fields of a WordPair.
  static Pack load_integers(const u32* from) { return convert(load_words(from)); }
  static Pack load_magnitudes(const u32* from) {
    return convert(hn::BitCast(IntegerTag(), hn::ShiftRight<1>(hn::LoadU(hn::Rebind<u32, Tag>(), from))));
  }
  static Pack load_signs(const u32* from) {
    const hn::Rebind<float, Tag> floats;
    const auto signs = hn::BitCast(floats, hn::ShiftLeft<31>(load_words(from)));
    if constexpr (sizeof(T) == 4) {
      return signs;
    } else {
      return hn::PromoteTo(Tag(), signs);
    }
  }

  Pack operator+(const Pack& other) const { return hn::Add(raw, other.raw); }
  Pack operator-(const Pack& other) const { return hn::Sub(raw, other.raw); }
  Pack operator*(const Pack& other) const { return hn::Mul(raw, other.raw); }
  Mask operator<(const Pack& other) const { return {hn::Lt(raw, other.raw)}; }
};

#define TWINSGD_BY_HIGHWAY(name, operation)                                  \
  template <class T, size_t Bytes, class... Rest>                            \
  inline Pack<T, Bytes> name(const Pack<T, Bytes>& a, const Rest&... rest) { \
    return hn::operation(a.raw, rest.raw...);                                \
  }
TWINSGD_BY_HIGHWAY(mul_add, MulAdd)
TWINSGD_BY_HIGHWAY(neg_mul_add, NegMulAdd)
TWINSGD_BY_HIGHWAY(min_of, Min)
TWINSGD_BY_HIGHWAY(max_of, Max)
TWINSGD_BY_HIGHWAY(abs_of, Abs)
TWINSGD_BY_HIGHWAY(with_sign, Or)
TWINSGD_BY_HIGHWAY(divide, Div)
TWINSGD_BY_HIGHWAY(root, Sqrt)
#undef TWINSGD_BY_HIGHWAY

template <class T>
inline Pack<T> pick(const typename Pack<T>::Mask& condition, const Pack<T>& yes, const Pack<T>& no) {
  return hn::IfThenElse(condition.raw, yes.raw, no.raw);
}
inline bool any_lane(const Pack<float>::Mask& mask) { return !hn::AllFalse(Pack<float>::Tag(), mask.raw); }
inline bool any_lane(const Pack<double>::Mask& mask) { return !hn::AllFalse(Pack<double>::Tag(), mask.raw); }

/// Stops g++ from loading a vector again for each instruction that uses it.
template <class T, size_t Bytes>
inline Pack<T, Bytes> in_register(Pack<T, Bytes> a) {
#ifdef __x86_64__
  asm("" : "+v"(a.raw.raw));
#endif
  return a;
}

template <class T>
inline Pack<T> mantissa_to_exponent(const Pack<T>& x) {
  using Tag = typename Pack<T>::Tag;
  return hn::BitCast(Tag(), hn::ShiftLeft<kMantissaBits<T>>(hn::BitCast(hn::RebindToUnsigned<Tag>(), x.raw)));
}

template <class T>
inline void split_exponent(const Pack<T>& x, Pack<T>& mantissa, Pack<T>& exponent) {
  const typename Pack<T>::Tag tag;
  const hn::RebindToSigned<typename Pack<T>::Tag> integers;
  const auto bits = hn::BitCast(integers, x.raw);
  const auto shift = hn::ShiftRight<kMantissaBits<T>>(hn::Sub(bits, hn::Set(integers, kRootHalfBits<T>)));
  mantissa = hn::BitCast(tag, hn::Sub(bits, hn::ShiftLeft<kMantissaBits<T>>(shift)));
  exponent = hn::ConvertTo(tag, shift);
}

template <int Count, class T>
inline Pack<T> fold_halves(const Pack<T>* packs) {
  if constexpr (Count == 1) {
    return packs[0];
  } else {
    const typename Pack<T>::Tag tag;
    const auto low = fold_halves<Count / 2>(packs).raw;
    const auto high = fold_halves<Count / 2>(packs + Count / 2).raw;
    return hn::Add(hn::ConcatEven(tag, high, low), hn::ConcatOdd(tag, high, low));
  }
}

template <class Raw>
inline Raw fold_interleaved(const Raw& a, const Raw& b) {
  const hn::DFromV<Raw> tag;
  return hn::Add(hn::InterleaveLower(tag, a, b), hn::InterleaveUpper(tag, a, b));
}

/// Lane i of the result is the sum of the lanes of packs[i].
template <class T>
inline Pack<T> totals(const Pack<T>* packs) {
  if constexpr (sizeof(Pack<T>) == 32 && sizeof(T) == 4) {
    // On AVX2 only the last level need cross the vector's halves, which is slow.
    const typename Pack<T>::Tag tag;
    const auto low = fold_interleaved(fold_interleaved(packs[0].raw, packs[2].raw),
                                      fold_interleaved(packs[1].raw, packs[3].raw));
    const auto high = fold_interleaved(fold_interleaved(packs[4].raw, packs[6].raw),
                                       fold_interleaved(packs[5].raw, packs[7].raw));
    return hn::Add(hn::ConcatUpperLower(tag, high, low), hn::ConcatLowerUpper(tag, high, low));
  } else {
    return fold_halves<Pack<T>::kLanes>(packs);
  }
}

/// The numbers in 128 bits. Shuffles within such blocks are the fast ones.
template <class T>
inline constexpr int kBlockLanes = 16 / sizeof(T);

/// Block b is from rows[b * kBlockLanes], at `column`.
template <class Tag, class T>
HWY_INLINE hn::Vec<Tag> load_blocks(Tag tag, const T* const* rows, size_t column) {
  if constexpr (hn::MaxLanes(Tag()) == kBlockLanes<T>) {
    return hn::LoadU(tag, rows[0] + column);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_blocks(half, rows + hn::MaxLanes(half), column),
                       load_blocks(half, rows, column));
  }
}

/// Transposes kBlockLanes vectors within each block.
template <class T>
HWY_INLINE void transpose_blocks(Pack<T>* packs) {
  constexpr int kCount = kBlockLanes<T>;
  const typename Pack<T>::Tag tag;
  TWINSGD_UNROLL
  for (int round = 1; round < kCount; round *= 2) {
    Pack<T> next[kCount];
    TWINSGD_UNROLL
    for (int i = 0; i < kCount / 2; ++i) {
      next[2 * i] = hn::InterleaveLower(tag, packs[i].raw, packs[i + kCount / 2].raw);
      next[2 * i + 1] = hn::InterleaveUpper(tag, packs[i].raw, packs[i + kCount / 2].raw);
    }
    TWINSGD_UNROLL
    for (int i = 0; i < kCount; ++i) packs[i] = next[i].raw;
  }
}

/// Stores kBlockLanes vectors, `pitch` apart. Lane r of vector i is rows[r][column + i].
template <class T>
HWY_INLINE void store_columns(const T* const* rows, size_t column, T* out, size_t pitch = Pack<T>::kLanes) {
  Pack<T> packs[kBlockLanes<T>];
  TWINSGD_UNROLL
  for (int i = 0; i < kBlockLanes<T>; ++i) packs[i] = load_blocks(typename Pack<T>::Tag(), rows + i, column);
  transpose_blocks(packs);
  TWINSGD_UNROLL
  for (int i = 0; i < kBlockLanes<T>; ++i) packs[i].store(out + i * pitch);
}

/// Undoes store_columns().
template <class T>
HWY_INLINE void store_rows(const T* columns, T* const* rows, size_t column) {
  constexpr int kCount = kBlockLanes<T>;
  Pack<T> packs[kCount];
  TWINSGD_UNROLL
  for (int i = 0; i < kCount; ++i) packs[i] = Pack<T>::load(columns + i * Pack<T>::kLanes);
  transpose_blocks(packs);
  TWINSGD_UNROLL
  for (int r = 0; r < Pack<T>::kLanes; ++r)
    std::memcpy(rows[r] + column, reinterpret_cast<const T*>(&packs[r % kCount]) + r / kCount * kCount, 16);
}

/// A vector of the usual width with the same total.
template <class T, size_t Bytes>
inline Pack<T> narrowed(const Pack<T, Bytes>& a) {
  if constexpr (sizeof(a) == sizeof(Pack<T>)) {
    return a.raw;
  } else {
    return hn::Add(hn::LowerHalf(a.raw), hn::UpperHalf(typename Pack<T>::Tag(), a.raw));
  }
}

/// The dot product of two vectors padded with zeros to `stride`.
template <class T>
inline T dot(const T* a, const T* b, size_t stride) {
  Pack<T> sum(T(0));
  for (size_t j = 0; j < stride; j += Pack<T>::kLanes) {
    sum = mul_add(Pack<T>::load(a + j), Pack<T>::load(b + j), sum);
  }
  return sum.total();
}

/// The Team of kernels/core/measure.hpp, as one thread.
struct SoloTeam {
  template <class F>
  void each(int count, F f) const {
#pragma omp simd
    for (int j = 0; j < count; ++j) f(j);
  }
  template <class F>
  double sum(int count, F f) const {
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (int j = 0; j < count; ++j) total += f(j);
    return total;
  }
  void sync() const {}
  bool leads() const { return true; }
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
