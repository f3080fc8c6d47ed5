// The models that tuned steppers have. Each gives P times the gradient, in its simulation basis, one
// coordinate at a time.
//
//   add_gradient(sum, at, residual)                       sum + the gradient on the point z
//   add_gradient_change(sum, at, delta, residual_change)  sum + its change from w to w + delta
//   add_replacement(sum, at, other, other_residual)       sum + its change when `other` is drawn instead of z
//
// With kPool, points are rows of a finite pool, and the residuals come from the model's Loss of the margin
// z.w. Otherwise coordinates are independent and the residuals are unused: points come from variates(), and
// the loss is alpha/2 |feature(w) - point_scale * z|^2.
#pragma once

#include "kernels/core/lane.hpp"
#include "kernels/core/losses.hpp"
#include "kernels/core/random.hpp"

namespace twinsgd {

template <class V>
struct Coordinate {
  V w;          ///< The iterate.
  V z;          ///< The point that is drawn.
  V curvature;  ///< Space::curvature
  V warp;       ///< Space::warp
};

/// Plain SGD on a gradient of the form curvature * w - residual * z, as the tuned steppers take it. `rate` is
/// eta * curvature and `gain` is eta * residual. `origin` is from the summation.
template <class V>
TWINSGD_HD V fused_sgd_step(const V& origin, const V& w, const V& z, const V& rate, const V& gain) {
  return mul_add(gain, z, neg_mul_add(rate, w, origin));
}

/// A loss of the margin z.w, plus a ridge, on a pool of rows z. The gradient is curvature * w - residual * z.
template <class SomeLoss>
struct LinearPredictor {
  using Loss = SomeLoss;
  static constexpr const char* kName = Loss::kName;
  static constexpr bool kPool = true;

  template <class V>
  static TWINSGD_HD V add_gradient(const V& sum, const Coordinate<V>& at, const V& residual) {
    return neg_mul_add(residual, at.z, mul_add(at.curvature, at.w, sum));
  }

  template <class V>
  static TWINSGD_HD V add_gradient_change(const V& sum, const Coordinate<V>& at, const V& delta,
                                          const V& residual_change) {
    return neg_mul_add(residual_change, at.z, mul_add(at.curvature, delta, sum));
  }

  /// The twin's residual on z is taken as 0 at a hit, so only the other row's term is missing.
  template <class V>
  static TWINSGD_HD V add_replacement(const V& sum, const Coordinate<V>&, const V& other,
                                      const V& other_residual) {
    return neg_mul_add(other_residual, other, sum);
  }
};

/// The noisy quadratic, in the basis where its gradient is curvature * w - z.
struct Quadratic {
  static constexpr const char* kName = "quadratic";
  static constexpr bool kPool = false;

  template <class V>
  static TWINSGD_HD void variates(const WordPair<V>& bits, V& first, V& second) {
    standard_normals(bits, first, second);
  }

  template <class V>
  static TWINSGD_HD V add_gradient(const V& sum, const Coordinate<V>& at, const V&) {
    return mul_add(at.curvature, at.w, sum - at.z);
  }

  template <class V>
  static TWINSGD_HD V add_gradient_change(const V& sum, const Coordinate<V>& at, const V& delta, const V&) {
    return mul_add(at.curvature, delta, sum);
  }

  template <class V>
  static TWINSGD_HD V add_replacement(const V& sum, const Coordinate<V>& at, const V& other, const V&) {
    return sum + (at.z - other);
  }

  static TWINSGD_HD double feature(double w, double) { return w; }
  static TWINSGD_HD double feature_change(double, double delta, double) { return delta; }
};

/// The warped quadratic, l = |g(w) - z|^2 / 2 with g(u) = u + c tanh u; `warp` is c.
/// Its points are stored times P, so its gradient is g'(w) (curvature * g(w) - z).
struct Warped {
  static constexpr const char* kName = "warped";
  static constexpr bool kPool = false;

  /// Uniform on (-1, 1).
  template <class V>
  static TWINSGD_HD void variates(const WordPair<V>& bits, V& first, V& second) {
    first = with_sign(mul_add(bits.magnitude, constant<V>(0x1p-31), constant<V>(0x1p-32)), bits.sign);
    second = mul_add(bits.signed_word, constant<V>(0x1p-31), constant<V>(0x1p-32));
  }

  /// tanh(w + delta) - tanh(w) = tanh(delta) (1 - tanh(w) tanh(w + delta)), which holds its digits.
  template <class V>
  static TWINSGD_HD V tanh_change(const V& before, const V& after, const V& delta) {
    return tanh_of(delta) * neg_mul_add(before, after, constant<V>(1));
  }

  template <class V>
  static TWINSGD_HD V slope(const V& tanh, const V& c) {
    return mul_add(c, neg_mul_add(tanh, tanh, constant<V>(1)), constant<V>(1));
  }

  template <class V>
  static TWINSGD_HD V add_gradient(const V& sum, const Coordinate<V>& at, const V&) {
    const V t = tanh_of(at.w);
    return neg_mul_add(slope(t, at.warp), residual(at, t), sum);
  }

  /// The product rule on g' and the residual, with each factor's change in a form that does not cancel.
  template <class V>
  static TWINSGD_HD V add_gradient_change(const V& sum, const Coordinate<V>& at, const V& delta, const V&) {
    const V before = tanh_of(at.w);
    const V after = tanh_of(at.w + delta);
    const V change = at.warp * tanh_change(before, after, delta);
    return sum + mul_add(slope(after, at.warp) * at.curvature, delta + change,
                         change * (before + after) * residual(at, before));
  }

  template <class V>
  static TWINSGD_HD V add_replacement(const V& sum, const Coordinate<V>& at, const V& other, const V&) {
    return mul_add(slope(tanh_of(at.w), at.warp), at.z - other, sum);
  }

  /// z - curvature * g(w)
  template <class V>
  static TWINSGD_HD V residual(const Coordinate<V>& at, const V& tanh) {
    return neg_mul_add(at.curvature, mul_add(at.warp, tanh, at.w), at.z);
  }

  static TWINSGD_HD double feature(double w, double c) { return w + c * tanh_of(w); }
  static TWINSGD_HD double feature_change(double w, double delta, double c) {
    return delta + c * tanh_change(tanh_of(w), tanh_of(w + delta), delta);
  }
};

using ModelKind = LossKind::AppendedTo<OneOf<Quadratic, Warped>, LinearPredictor>;

inline bool has_pool(ModelKind kind) {
  return kind.visit([]<class Model>(Model) { return Model::kPool; });
}

inline bool has_classes(ModelKind kind) {
  return kind.visit([]<class Model>(Model) {
    if constexpr (Model::kPool) return Model::Loss::kClasses;
    return false;
  });
}

/// Whether one matrix bounds the gradient's covariance at every x, as the paper's Assumption 4.2 asks.
inline bool has_bounded_noise(ModelKind kind) {
  return kind.visit([]<class Model>(Model) {
    if constexpr (Model::kPool) return Model::Loss::kLargestResidual < HUGE_VAL;
    return true;
  });
}

/// Calls function(Loss{}) if the model is a linear predictor.
template <class Function>
void with_loss(ModelKind kind, Function&& function) {
  kind.visit([&]<class Model>(Model) {
    if constexpr (Model::kPool) function(typename Model::Loss{});
  });
}

}  // namespace twinsgd
