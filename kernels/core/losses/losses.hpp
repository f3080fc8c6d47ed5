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

#include "kernels/core/losses/logistic.hpp"
#include "kernels/core/losses/squared.hpp"
#include "kernels/core/one_of.hpp"

namespace twinsgd {

using LossKind = OneOf<Logistic, Squared>;

}  // namespace twinsgd
