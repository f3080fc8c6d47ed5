// The table of losses l(margin, target) for a linear predictor. Each is convex in the margin.
//
//   kName                         the value of model.kind, and its text in the store's keys
//   kClasses                      whether targets are +1 and -1, and l depends only on target * margin
//   kLargestCurvature             the most that l'' can be
//   kLargestResidual              the most that |l'| can be; infinite if it has no bound
//   link(margin, target)          the residual -l', as a Link
//   residual_change(link, shift)  its change as the margin shifts, in a form that does not cancel
//   value(margin, target)         l
//   curvature(link or anchor)     l''
//   anchor(margin, target)        what remainder() needs
//   remainder(anchor, shift)      l(margin + shift) - l(margin) - l'(margin) shift, without cancelling
#pragma once

#include <algorithm>
#include "kernels/core/math.hpp"
#include "kernels/core/one_of.hpp"

namespace twinsgd {

template <class V, int Saved>
struct Link {
  static constexpr int kSaved = Saved;

  V residual;  ///< Minus the loss's derivative in the margin, so the row's gradient is -residual * a.
  V saved[std::max(Saved, 1)];  ///< What the loss needs to find the residual's change.
};

/// A row's loss near one margin. It is four numbers, which a GPU loads at once.
template <class V>
struct Anchor {
  V residual;
  V saved[3];
};

/// l(margin + shift) - l(margin), without the cancellation of subtracting the two.
template <class Loss, class V>
TWINSGD_HD V loss_change(const Anchor<V>& anchor, const V& shift) {
  return neg_mul_add(anchor.residual, shift, Loss::remainder(anchor, shift));
}

/// A row that shares no feature with the points seen so far has a margin of exactly 0 in the user's
/// coordinates, but only up to rounding in the simulation basis. So a margin is a tie if it is at most this
/// times the lengths of the row and the iterate.
template <class Real>
inline constexpr Real kTieWidth = sizeof(Real) == 4 ? 0x1p-21 : 0x1p-46;

/// 2 for a mistake and 1 for a tie. `agreement` is the margin times the class.
template <class Real>
TWINSGD_HD u32 half_mistakes(Real agreement, Real tie) {
  return u32(agreement < -tie) + u32(agreement <= tie);
}

/// The logistic loss log(1 + exp(-u)) of u = target * margin, where the target is +1 or -1.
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

/// The squared loss (margin - target)^2 / 2, for a real target.
struct Squared {
  static constexpr const char* kName = "least-squares";
  static constexpr bool kClasses = false;
  static constexpr double kLargestCurvature = 1;
  static constexpr double kLargestResidual = HUGE_VAL;

  template <class V>
  static TWINSGD_HD Link<V, 0> link(const V& margin, const V& target) {
    return {target - margin, {}};
  }

  template <class V>
  static TWINSGD_HD V residual_change(const Link<V, 0>&, const V& shift) {
    return constant<V>(0) - shift;
  }

  static TWINSGD_HD double value(double margin, double target) {
    return (margin - target) * (margin - target) / 2;
  }
  static TWINSGD_HD double curvature(const Link<double, 0>&) { return 1; }

  template <class V>
  static TWINSGD_HD Anchor<V> anchor(const V& margin, const std::type_identity_t<V>& target) {
    return {target - margin, {constant<V>(0), constant<V>(0), constant<V>(0)}};
  }

  template <class V>
  static TWINSGD_HD V curvature(const Anchor<V>&) {
    return constant<V>(1);
  }

  template <class V>
  static TWINSGD_HD V remainder(const Anchor<V>&, const V& shift) {
    return constant<V>(0.5) * shift * shift;
  }
};

using LossKind = OneOf<Logistic, Squared>;

}  // namespace twinsgd
