// A block's step sizes, with the ridge factored out where that is possible.
//
// If every coordinate shrinks at one rate, as when P = I, the state can be held as w / scale. That takes
// a third off the arithmetic; the factor is put back at the end of each block.
#pragma once

#include "kernels/cpu/steppers/block_steps.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

/// The limit keeps a block's scale above 1e-6.
inline bool ridge_can_be_factored(const Problem& problem) {
  const std::vector<double>& curvature = problem.space->curvature;
  return std::count(curvature.begin(), curvature.end(), curvature[0]) == std::ssize(curvature) &&
         problem.schedule.largest() * curvature[0] <= 0.05;
}

template <class Real>
class ScaledSteps {
 public:
  /// `ridge` is the common curvature, or 0 if none is factored out.
  explicit ScaledSteps(double ridge) : ridge_(ridge) {}

  void update(const BlockSteps<Real>& etas, int steps) {
    double scale = 1;
    for (int i = 0; i < steps; ++i) {
      scale *= 1 - etas[i] * ridge_;
      scale_[i + 1] = Real(scale);
      scaled_eta_[i] = etas[i] / scale_[i + 1];
    }
  }

  /// What the held state is to be multiplied by, before update i.
  Real scale(int i) const { return scale_[i]; }
  /// The step size of update i, as it acts on the held state.
  Real scaled_eta(int i) const { return scaled_eta_[i]; }

 private:
  double ridge_;
  Real scale_[kBlock + 1] = {1};
  Real scaled_eta_[kBlock + 1] = {};
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
