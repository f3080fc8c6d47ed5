// The table of models, and what a back end may ask of one.
//
// A model works on one coordinate at a time, in its simulation basis. `rate` is eta times that
// coordinate's curvature, and `shape` is the model's own constant.
//
//   base(origin, w, z, rate, gain, shape)            origin + the step that w takes on the point z
//   twin(origin, w, delta, z, rate, gain, shape)     origin + the change in delta when both runs see z
//   jump(x, z, other, gain, other_gain, shape)       what a run at x gains by seeing `other` instead of z
//
// With kPool, points are rows of a finite pool and couple the coordinates through a margin z.w:
// `gain` is eta * link(z.w).weight, and in twin() it is eta * link_change. Otherwise `gain` is eta,
// points come from variates(), and the loss is alpha/2 |feature(w) - point_scale * z|^2.
// With kLinear, delta depends on neither w nor z between hits.
#pragma once

#include "kernels/core/models/logistic.hpp"
#include "kernels/core/models/quadratic.hpp"
#include "kernels/core/models/warped.hpp"

namespace twinsgd {

enum class ModelKind { kQuadratic, kLogistic, kWarped };

template <class Function>
void with_model(ModelKind kind, Function&& function) {
  if (kind == ModelKind::kQuadratic) function(Quadratic{});
  if (kind == ModelKind::kLogistic) function(Logistic{});
  if (kind == ModelKind::kWarped) function(Warped{});
}

}  // namespace twinsgd
