// Sums a loss's remainders over a tile of the pool, by a short cut where the loss has one.
#pragma once

#include "kernels/core/losses/losses.hpp"
#include "kernels/cpu/simd/pack_pair.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

template <class Loss, class V>
class QuickRemainders {
 public:
  HWY_INLINE void add(const Anchor<V>& at, const V& shift) { sum_ = sum_ + Loss::remainder(at, shift); }

  /// Does nothing, and returns false, if the short cut would lose digits.
  HWY_INLINE bool add_total_to(double& total, size_t) const {
    total += sum_.total();
    return true;
  }

 private:
  V sum_ = constant<V>(0);
};

/// One logarithm of the product of each lane's 1 + p (e^x - 1) serves for all of its rows. That is good only
/// to a rounding for each row, so it is refused where the sum is small, as well as where it overflows.
template <class V>
class QuickRemainders<Logistic, V> {
 public:
  HWY_INLINE void add(const Anchor<V>& at, const V& shift) {
    const V& p = at.saved[1];
    const V x = at.saved[2] * shift;
    largest_ = max_of(largest_, abs_of(x));
    product_ = mul_add(product_, p * exponential(x).minus_one(), product_);
    linear_ = mul_add(p, x, linear_);
  }

  HWY_INLINE bool add_total_to(double& total, size_t rows) const {
    constexpr double kLeastMean = 1e-3;
    if (any_lane(constant<V>(kMarginLimit<V>) < largest_) || !(product_.total() < Scalar<V>(1e37)))
      return false;
    const double sum = (logarithm(product_) - linear_).total();
    if (!(sum >= kLeastMean * double(rows))) return false;
    total += sum;
    return true;
  }

 private:
  V product_ = constant<V>(1), linear_ = constant<V>(0), largest_ = constant<V>(0);
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
