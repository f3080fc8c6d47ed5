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

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
