// The lane type on which all model arithmetic is written, here for plain float and double.
// kernels/cpu/simd/pack.hpp supplies the same functions for SIMD vectors.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <type_traits>

// Inlining is forced so that each caller compiles this code for its own instruction set.
#ifdef __CUDACC__
#define TWINSGD_HD __host__ __device__ __forceinline__
#define TWINSGD_UNROLL _Pragma("unroll")
#define TWINSGD_NO_UNROLL _Pragma("unroll 1")
#define TWINSGD_KEEP_LOOP _Pragma("unroll 1")
// For a loop whose length is fixed on a GPU, where it indexes registers, and not on a CPU.
#define TWINSGD_UNROLL_ON_GPU _Pragma("unroll")
#else
#define TWINSGD_HD inline __attribute__((always_inline))
#define TWINSGD_UNROLL _Pragma("GCC unroll 16")
#define TWINSGD_NO_UNROLL
#define TWINSGD_UNROLL_ON_GPU
// g++ would unroll a short loop first, and then not vectorise it. Each copy of a long body is also slow to
// compile.
#define TWINSGD_KEEP_LOOP _Pragma("GCC unroll 1")
#endif

namespace twinsgd {

using u32 = std::uint32_t;
using u64 = std::uint64_t;

template <class V>
struct ScalarOf {
  using Type = typename V::Scalar;
};
template <std::floating_point V>
struct ScalarOf<V> {
  using Type = V;
};
template <class V>
using Scalar = typename ScalarOf<V>::Type;

template <class V>
inline constexpr bool kSingle = sizeof(Scalar<V>) == 4;

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;

template <class T>
inline constexpr int kMantissaBits = sizeof(T) == 4 ? 23 : 52;

template <class T>
inline constexpr BitsOf<T> kRootHalfBits = BitsOf<T>(sizeof(T) == 4 ? 0x3F3504F3 : 0x3FE6A09E667F3BCD);

template <class To, class From>
TWINSGD_HD To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

TWINSGD_HD double quiet_nan() { return same_bits<double>(u64(0x7FF8) << 48); }

template <std::floating_point T>
TWINSGD_HD T mul_add(T a, T b, T c) {
#ifdef __CUDA_ARCH__
  return fma(a, b, c);
#else
  return a * b + c;
#endif
}
template <std::floating_point T>
TWINSGD_HD T neg_mul_add(T a, T b, T c) {
  return mul_add(-a, b, c);
}
template <class T>
requires std::is_arithmetic_v<T> TWINSGD_HD T min_of(T a, T b) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>) return fminf(a, b);
#endif
  return a < b ? a : b;
}
template <class T>
requires std::is_arithmetic_v<T> TWINSGD_HD T max_of(T a, T b) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>) return fmaxf(a, b);
#endif
  return a > b ? a : b;
}
template <std::floating_point T>
TWINSGD_HD T abs_of(T a) {
  return std::fabs(a);
}
/// A number that is not negative, given the sign of +0 or -0.
template <std::floating_point T>
TWINSGD_HD T with_sign(T size, T zero) {
  return same_bits<T>(same_bits<BitsOf<T>>(size) | same_bits<BitsOf<T>>(zero));
}
template <std::floating_point T>
TWINSGD_HD T pick(bool condition, T yes, T no) {
  return condition ? yes : no;
}
TWINSGD_HD bool any_lane(bool condition) { return condition; }

/// For 2^-126 < |b| < 2^126, the range of the GPU's fast division.
template <std::floating_point T>
TWINSGD_HD T divide(T a, T b) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == 4) return __fdividef(a, b);
#endif
  return a / b;
}
template <std::floating_point T>
TWINSGD_HD T root(T a) {
  return std::sqrt(a);
}

/// Moves the low bits of the mantissa into the exponent field.
template <std::floating_point T>
TWINSGD_HD T mantissa_to_exponent(T x) {
  return same_bits<T>(same_bits<std::make_unsigned_t<BitsOf<T>>>(x) << kMantissaBits<T>);
}

/// x = mantissa * 2^exponent with the mantissa in [sqrt(1/2), sqrt(2)), for normal positive x.
template <std::floating_point T>
TWINSGD_HD void split_exponent(T x, T& mantissa, T& exponent) {
  using Unsigned = std::make_unsigned_t<BitsOf<T>>;
  const auto bits = same_bits<Unsigned>(x);
  const auto shift = BitsOf<T>(bits - Unsigned(kRootHalfBits<T>)) >> kMantissaBits<T>;
  mantissa = same_bits<T>(bits - (Unsigned(shift) << kMantissaBits<T>));
  exponent = T(shift);
}

template <class T>
TWINSGD_HD constexpr T ceil_div(T a, T b) {
  return (a + b - 1) / b;
}
template <class T>
TWINSGD_HD constexpr T round_up(T a, T multiple) {
  return ceil_div(a, multiple) * multiple;
}

}  // namespace twinsgd
