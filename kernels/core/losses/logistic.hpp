// The logistic loss log(1 + exp(-u)) of u = target * margin, where the target is +1 or -1.
#pragma once

#include "kernels/core/losses/link.hpp"

namespace twinsgd {

struct Logistic {
  static constexpr const char* kName = "logistic";
  static constexpr bool kClasses = true;
  static constexpr double kLargestCurvature = 0.25;
  static constexpr double kLargestResidual = 1;

  /// What a link and an anchor save.
  enum { kAgreement, kProbWrong, kProbCorrect, kTarget };
  enum { kMirrored, kTail, kSign };

  /// The link saves u, sigma(-u), sigma(u) and the target. 1 - sigma(-u) would round sigma(u) away.
  template <class V>
  static TWINSGD_HD Link<V, 4> link(const V& margin, const V& target) {
    const V u = target * margin;
    const V e = exponential(clamp_size(u, kMarginLimit<V>)).value();
    const V wrong = divide(constant<V>(1), constant<V>(1) + e);
    return {target * wrong, {u, wrong, e * wrong, target}};
  }

  /// With s = target * shift, sigma(-u - s) - sigma(-u) = -sigma(-u) sigma(u) expm1(s) / (sigma(-u) +
  /// sigma(u) e^s). Nothing in that cancels, whereas two sigmoids of nearby margins agree in most of their
  /// digits.
  template <class V>
  static TWINSGD_HD V residual_change(const Link<V, 4>& at, const V& shift) {
    constexpr double kLimit = kMarginLimit<V>;
    const V& u = at.saved[kAgreement];
    const V s = at.saved[kTarget] * shift;
#ifndef __CUDA_ARCH__
    // Most shifts are small, and this short cut gives them the same bits. A GPU's warp would often take both.
    const V size = max_of(abs_of(s), abs_of(u) * constant<V>(kUnreduced / kLimit));
    if (!any_lane(constant<V>(0.99 * kUnreduced) < size)) {
      const V growth = s + exponential_tail(s);
      return change_by_growth(at, growth + constant<V>(1), growth);
    }
#endif
    V effective = clamp_size(s, 2 * kLimit);
    const auto saturated = constant<V>(kLimit) < abs_of(u);
    if (any_lane(saturated))
      effective = pick(saturated, clamp_size(u + s, kLimit) - clamp_size(u, kLimit), effective);
    const Exponential<V> e = exponential(effective);
    return change_by_growth(at, e.value(), e.minus_one());
  }

  static TWINSGD_HD double value(double margin, double target) { return softplus(-target * margin); }
  static TWINSGD_HD double curvature(const Link<double, 4>& at) {
    return at.saved[kProbWrong] * at.saved[kProbCorrect];
  }

  /// The loss differs from its mirror image by a line, so the remainder is taken at -|margin|, where sigma is
  /// at most 1/2. The anchor saves that point, its sigma, and the sign that mirrors a shift.
  template <class V>
  static TWINSGD_HD Anchor<V> anchor(const V& margin, const std::type_identity_t<V>& target) {
    const V zero = constant<V>(0);
    const V one = constant<V>(1);
    const V mirrored = zero - abs_of(margin);
    const V e = exponential(max_of(mirrored, constant<V>(-2 * kMarginLimit<V>))).value();
    const V tail = divide(e, one + e);
    return {target * pick(zero < target * margin, tail, one - tail),
            {mirrored, tail, pick(zero < margin, constant<V>(-1), one)}};
  }

  template <class V>
  static TWINSGD_HD V curvature(const Anchor<V>& at) {
    return neg_mul_add(at.saved[kTail], at.saved[kTail], at.saved[kTail]);
  }

  template <class V>
  static TWINSGD_HD V remainder(const Anchor<V>& at, const V& shift) {
    return softplus_remainder(at.saved[kMirrored], at.saved[kTail], at.saved[kSign] * shift);
  }

 private:
  template <class V>
  static TWINSGD_HD V change_by_growth(const Link<V, 4>& at, const V& exp, const V& expm1) {
    const V ratio =
        divide(at.saved[kProbCorrect] * expm1, mul_add(at.saved[kProbCorrect], exp, at.saved[kProbWrong]));
    return neg_mul_add(at.residual, ratio, constant<V>(0));
  }
};

}  // namespace twinsgd
