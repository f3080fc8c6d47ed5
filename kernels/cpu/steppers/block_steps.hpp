// The step sizes of a block, for steppers whose every draw is an update.
#pragma once

#include "kernels/cpu/ensemble.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

template <class Real>
class BlockSteps {
 public:
  /// False if the last block's steps serve again, and so does anything that was worked out from them.
  bool update(const Ensemble<Real>& ensemble) {
    TWINSGD_EXPECT(ensemble.view.method.batch == 1);
    const u64 k = ensemble.first_draw;
    const StepSizes sizes = ensemble.view.step_sizes;
    const bool constant = ensemble.problem.schedule.constant_on(k, k + ensemble.block_draws);
    if (constant && constant_ && etas_[0] == sizes.at<Real>(k) && ensemble.block_draws <= count_)
      return false;
    constant_ = constant;
    count_ = ensemble.block_draws;
    for (int i = 0; i < count_; ++i) etas_[i] = sizes.at<Real>(k + i);
    return true;
  }

  bool constant() const { return constant_; }
  Real operator[](int i) const { return etas_[i]; }

 private:
  Real etas_[kBlock] = {};
  int count_ = 0;
  bool constant_ = false;
};

/// The same with the ridge factored out. If every coordinate shrinks at one rate, as when P = I, the state
/// can be held as w / scale. That takes a third off the arithmetic; the factor is put back at the end of each
/// block.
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

/// The limit keeps a block's scale above 1e-6.
inline bool ridge_can_be_factored(const Problem& problem) {
  const std::vector<double>& curvature = problem.space->curvature;
  return std::count(curvature.begin(), curvature.end(), curvature[0]) == std::ssize(curvature) &&
         problem.schedule.largest() * curvature[0] <= 0.05;
}

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
