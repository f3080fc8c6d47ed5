// A block's step sizes, with the ridge factored out where that is possible.
//
// If every coordinate shrinks at one rate, as when P = I, the state can be held as w / scale. That takes
// a third off the arithmetic; the factor is put back at the end of each block.
#pragma once

#include "kernels/cpu/batch.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

/// The limit keeps a block's scale above 1e-6.
inline bool ridge_can_be_factored(const Problem& problem) {
  const std::vector<double>& curvature = problem.space->curvature;
  return std::count(curvature.begin(), curvature.end(), curvature[0]) == std::ssize(curvature) &&
         problem.schedule.eta * curvature[0] <= 0.05;
}

template <class Real>
class StepSizes {
 public:
  /// `ridge` is the common curvature, or 0 if none is factored out.
  explicit StepSizes(double ridge) : ridge_(ridge), scale_(kBlock + 1, 1), reach_(kBlock + 1) {}

  void update(const std::vector<Real>& etas, int steps) {
    const bool flat = etas[0] == etas[steps - 1];
    if (flat && etas[0] == flat_eta_ && steps <= flat_steps_) return;
    flat_eta_ = etas[0];
    flat_steps_ = flat ? steps : 0;
    double scale = 1;
    for (int i = 0; i < steps; ++i) {
      scale *= 1 - etas[i] * ridge_;
      scale_[i + 1] = Real(scale);
      reach_[i] = etas[i] / scale_[i + 1];
    }
  }

  /// What the held state is to be multiplied by, before update i.
  Real scale(int i) const { return scale_[i]; }
  /// The step size of update i, as it acts on the held state.
  Real reach(int i) const { return reach_[i]; }
  const Real* scales() const { return scale_.data(); }
  const Real* reaches() const { return reach_.data(); }

 private:
  double ridge_;
  std::vector<Real> scale_, reach_;
  Real flat_eta_ = 0;
  int flat_steps_ = 0;
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
