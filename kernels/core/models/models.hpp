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

#include "kernels/core/losses/losses.hpp"
#include "kernels/core/models/linear_predictor.hpp"
#include "kernels/core/models/quadratic.hpp"
#include "kernels/core/models/warped.hpp"

namespace twinsgd {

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
