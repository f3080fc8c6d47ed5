// A lane type of two vectors. The elementary functions are long chains of dependent operations, more
// than a core can look past, so only code that interleaves two of them keeps its units busy.
#pragma once

#include "kernels/cpu/simd/pack.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

template <class M>
struct TwoMasks {
  M low, high;
};

template <class V>
struct PackPair {
  using Scalar = typename V::Scalar;
  using Mask = TwoMasks<typename V::Mask>;
  static constexpr int kLanes = 2 * V::kLanes;

  V low, high;

  PackPair() = default;
  PackPair(const V& first, const V& second) : low(copy(first)), high(copy(second)) {}
  explicit PackPair(Scalar value) : low(value), high(value) {}
  // g++ would make the implicit copies through integer registers, which stalls the loads that follow.
  PackPair(const PackPair& other) : PackPair(other.low, other.high) {}
  PackPair& operator=(const PackPair& other) {
    assign(low, other.low);
    assign(high, other.high);
    return *this;
  }

  static PackPair load(const Scalar* from) { return {V::load(from), V::load(from + V::kLanes)}; }
  static PackPair load_integers(const u32* from) {
    return {V::load_integers(from), V::load_integers(from + V::kLanes)};
  }
  static PackPair load_magnitudes(const u32* from) {
    return {V::load_magnitudes(from), V::load_magnitudes(from + V::kLanes)};
  }
  static PackPair load_signs(const u32* from) {
    return {V::load_signs(from), V::load_signs(from + V::kLanes)};
  }
  void store_alternating(const PackPair& other, Scalar* to) const {
    low.store_alternating(other.low, to);
    high.store_alternating(other.high, to + 2 * V::kLanes);
  }
  void store(Scalar* to) const {
    low.store(to);
    high.store(to + V::kLanes);
  }
  Scalar total() const { return (low + high).total(); }

  PackPair operator+(const PackPair& b) const { return {low + b.low, high + b.high}; }
  PackPair operator-(const PackPair& b) const { return {low - b.low, high - b.high}; }
  PackPair operator*(const PackPair& b) const { return {low * b.low, high * b.high}; }
  Mask operator<(const PackPair& b) const { return {low < b.low, high < b.high}; }

 private:
  static constexpr bool kNested = !std::is_same_v<V, Pack<Scalar>>;

  static V copy(const V& from) {
    if constexpr (kNested) {
      return from;
    } else {
      return from.raw;
    }
  }
  static void assign(V& to, const V& from) {
    if constexpr (kNested) {
      to = from;
    } else {
      to.raw.raw = from.raw.raw;
    }
  }
};

/// As many vectors as the registers can interleave through a long polynomial.
template <class T>
using Interleaved =
    std::conditional_t<sizeof(Pack<T, 64>) == 64, PackPair<PackPair<Pack<T>>>, PackPair<Pack<T>>>;

#define TWINSGD_ON_BOTH(name)                                          \
  template <class V, class... Rest>                                    \
  inline PackPair<V> name(const PackPair<V>& a, const Rest&... rest) { \
    return {name(a.low, rest.low...), name(a.high, rest.high...)};     \
  }
TWINSGD_ON_BOTH(mul_add)
TWINSGD_ON_BOTH(neg_mul_add)
TWINSGD_ON_BOTH(min_of)
TWINSGD_ON_BOTH(max_of)
TWINSGD_ON_BOTH(abs_of)
TWINSGD_ON_BOTH(with_sign)
TWINSGD_ON_BOTH(divide)
TWINSGD_ON_BOTH(root)
TWINSGD_ON_BOTH(mantissa_to_exponent)
#undef TWINSGD_ON_BOTH

template <class V>
inline PackPair<V> pick(const typename PackPair<V>::Mask& condition, const PackPair<V>& yes,
                        const PackPair<V>& no) {
  return {pick(condition.low, yes.low, no.low), pick(condition.high, yes.high, no.high)};
}

template <class M>
inline bool any_lane(const TwoMasks<M>& mask) {
  return any_lane(mask.low) || any_lane(mask.high);
}

template <class V>
inline void split_exponent(const PackPair<V>& x, PackPair<V>& mantissa, PackPair<V>& exponent) {
  split_exponent(x.low, mantissa.low, exponent.low);
  split_exponent(x.high, mantissa.high, exponent.high);
}

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
