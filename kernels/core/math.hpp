// Elementary functions on lanes, in forms that keep their relative accuracy near zero.
#pragma once

#include "kernels/core/lane.hpp"

namespace twinsgd {

template <class V>
TWINSGD_HD V constant(double value) {
  return V(static_cast<Scalar<V>>(value));
}

template <class V>
TWINSGD_HD V clamp_size(const V& x, double limit) {
  return min_of(max_of(x, constant<V>(-limit)), constant<V>(limit));
}

template <int N>
inline constexpr double kInverseFactorial = kInverseFactorial<N - 1> / N;
template <>
inline constexpr double kInverseFactorial<0> = 1;

/// 1/First! + x/(First + Step)! + x^2/(First + 2 Step)! + ..., as far as Last.
template <int First, int Step, int Last, class V>
TWINSGD_HD V factorial_series(const V& x) {
  if constexpr (First + Step > Last) {
    return constant<V>(kInverseFactorial<First>);
  } else {
    return mul_add(factorial_series<First + Step, Step, Last>(x), x, constant<V>(kInverseFactorial<First>));
  }
}

/// 2/First + 2x/(First + 2) + ..., as far as Last.
template <int First, int Last, class V>
TWINSGD_HD V odd_series(const V& x) {
  if constexpr (First == Last) {
    return constant<V>(2.0 / First);
  } else {
    return mul_add(odd_series<First + 2, Last>(x), x, constant<V>(2.0 / First));
  }
}

/// The coefficients start with the constant term.
template <class V, class... Rest>
TWINSGD_HD V polynomial(const V& x, double first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return constant<V>(first);
  } else {
    return mul_add(polynomial(x, rest...), x, constant<V>(first));
  }
}

/// Beyond this margin a sigmoid is 0 or 1 to working precision, and exp of twice it is still normal.
template <class V>
inline constexpr double kMarginLimit = kSingle<V> ? 40 : 300;

/// e^x = scale * (1 + reduced + tail), where scale is a power of two and tail is O(reduced^2).
template <class V>
struct Exponential {
  V scale, reduced, tail;

  TWINSGD_HD V value() const { return mul_add(scale, reduced + tail, scale); }
  TWINSGD_HD V minus_one() const { return mul_add(scale, reduced + tail, scale - constant<V>(1)); }
};

/// Below this size exponential() does not reduce its argument.
inline constexpr double kUnreduced = 0.34;

/// exponential(x).tail, for |x| up to ln 2 / 2.
template <class V>
TWINSGD_HD V exponential_tail(const V& x) {
  return x * x * factorial_series < 2, 1, kSingle<V> ? 7 : 13 > (x);
}

/// Needs |x| <= 2 kMarginLimit.
template <class V>
TWINSGD_HD Exponential<V> exponential(const V& x) {
  // Adding this rounds x / ln 2 to an integer, and leaves it, biased, in the mantissa's low bits.
  const V magic = constant<V>(kSingle<V> ? 0x1.8p23 + 127 : 0x1.8p52 + 1023);
  const V shifted = mul_add(x, constant<V>(1.4426950408889634), magic);
  const V n = shifted - magic;
  const V coarse = neg_mul_add(n, constant<V>(0.693145751953125), x);
  const V r = neg_mul_add(n, constant<V>(1.4286068203094173e-6), coarse);
  return {mantissa_to_exponent(shifted), r, exponential_tail(r)};
}

template <class V>
TWINSGD_HD V tanh_of(const V& u) {
  const V m = exponential(clamp_size(u + u, kMarginLimit<V>)).minus_one();
  return divide(m, m + constant<V>(2));
}

/// log(1 + y) = exponent ln 2 + 2 ratio + cubic.
template <class V>
struct Logarithm {
  V exponent, ratio, cubic;

  TWINSGD_HD V value() const {
    return mul_add(exponent, constant<V>(0.6931471805599453), mul_add(ratio, constant<V>(2), cubic));
  }
};

/// The logarithm of (1 + fraction) 2^exponent, by log(1 + f) = 2 atanh(f / (2 + f)).
template <class V>
TWINSGD_HD Logarithm<V> reduced_logarithm(const V& fraction, const V& exponent) {
  const V s = divide(fraction, fraction + constant<V>(2));
  const V square = s * s;
  return {exponent, s, s * square * odd_series < 3, kSingle<V> ? 9 : 21 > (square)};
}

/// Times * log(x), where the factor costs nothing.
template <int Times = 1, class V>
TWINSGD_HD V logarithm(const V& x) {
  V mantissa;
  V exponent;
  split_exponent(x, mantissa, exponent);
  const V f = mantissa - constant<V>(1);
  if constexpr (kSingle<V>) {
    // A minimax fit, good to 3e-8 of the value, which spares a division.
    constexpr double k = Times;
    const V ratio = polynomial(f, k, k * -0.4999999161, k * 0.3333395021, k * -0.2500175522, k * 0.1996207242,
                               k * -0.1657050917, k * 0.1491797176, k * -0.1430751439, k * 0.08734839205);
    return mul_add(f, ratio, exponent * constant<V>(k * 0.6931471805599453));
  }
  return constant<V>(Times) * reduced_logarithm(f, exponent).value();
}

/// sqrt(-2 log x), for 0 < x <= 1.
template <class V>
TWINSGD_HD V gaussian_radius(const V& x) {
#ifdef __CUDA_ARCH__
  // The fast logarithm can come out just above 0.
  if constexpr (kSingle<V>) return root(abs_of(2 * __logf(x)));
#endif
  return root(logarithm<-2>(x));
}

template <class V>
TWINSGD_HD Logarithm<V> log_one_plus(const V& y) {
  V mantissa;
  V exponent;
  split_exponent(y + constant<V>(1), mantissa, exponent);
  return reduced_logarithm(pick(abs_of(exponent) < constant<V>(0.5), y, mantissa - constant<V>(1)), exponent);
}

/// Needs |angle| <= pi / 2.
template <class V>
TWINSGD_HD void sine_and_cosine(const V& angle, V& sine, V& cosine) {
#ifdef __CUDA_ARCH__
  if constexpr (kSingle<V>) {
    __sincosf(angle, &sine, &cosine);
    return;
  }
#endif
  if constexpr (kSingle<V>) {
    // Minimax fits, good to 5e-9 and 6e-8.
    const V x = angle * angle;
    sine = angle * polynomial(x, 1, -0.166666571, 0.008333017292, -0.0001980661524, 2.600054851e-6);
    cosine = polynomial(x, 1, -0.4999993229, 0.04166398946, -0.001385592719, 2.319438661e-5);
  } else {
    const V x = neg_mul_add(angle, angle, constant<V>(0));
    sine = angle * factorial_series<1, 2, 21>(x);
    cosine = factorial_series<0, 2, 22>(x);
  }
}

/// log(1 + e^x).
template <class V>
TWINSGD_HD V softplus(const V& x) {
  const V size = min_of(abs_of(x), constant<V>(2 * kMarginLimit<V>));
  return max_of(x, constant<V>(0)) + log_one_plus(exponential(constant<V>(0) - size).value()).value();
}

/// softplus(a + x) - softplus(a) - p x, for a <= 0 and p = sigma(a).
///
/// With y = p (e^x - 1) this is [log(1 + y) - y] + p [e^x - 1 - x], and both brackets come from series.
/// Subtracting two losses instead leaves only rounding noise once x^2 nears the precision.
template <class V>
TWINSGD_HD V softplus_remainder(const V& a, const V& p, const V& x) {
  const Exponential<V> e = exponential(clamp_size(x, kMarginLimit<V>));
  const V y = p * e.minus_one();
  const Logarithm<V> log = log_one_plus(y);
  const V near = mul_add(p, e.tail, neg_mul_add(y, log.ratio, log.cubic));
  const V value = pick(abs_of(x) < constant<V>(kUnreduced), near, neg_mul_add(p, x, log.value()));
  const auto far = constant<V>(kMarginLimit<V>) < x;
  if (!any_lane(far)) return value;
  return pick(far, neg_mul_add(p, x, softplus(a + x) - softplus(a)), value);
}

}  // namespace twinsgd
