// The noise-free path on a pool, and the linear models along it that a control variate needs.
#pragma once

#include "geometry/gradient_flow.hpp"
#include "geometry/linearisation.hpp"
#include "support/memo.hpp"

namespace twinsgd {

class LinearisedPath : public Path {
 public:
  LinearisedPath(std::shared_ptr<const PoolFit> fit, std::shared_ptr<const Frame> frame, Vector start)
      : fit_(std::move(fit)),
        frame_(std::move(frame)),
        fine_(*fit_, *frame_, std::move(start), fine_grid, 90) {}

  std::shared_ptr<const Linearisation> linearised(double time) const override {
    const std::size_t index = fine_.nearest_node(time);
    return linearisations_.get(std::to_string(index),
                               [&] { return linearise(*fit_, *frame_, fine_.node(index)); });
  }

  std::shared_ptr<const Linearisation> linearised_for_adaptive() const override {
    return linearisations_.get("adaptive",
                               [&] { return linearise_for_adaptive(*fit_, *frame_, fine_.node(0)); });
  }

  std::vector<double> gradient(double time) const override { return to_std(fine_.gradient(time)); }

  double typical_memory() const override { return frame_->s.sum() / frame_->s.squaredNorm(); }

 protected:
  std::shared_ptr<const PoolFit> fit_;
  std::shared_ptr<const Frame> frame_;
  GradientFlow fine_;

 private:
  static double fine_grid(std::size_t node) { return std::exp2(double(node) / 3) - 1; }

  mutable Memo<Linearisation> linearisations_;
};

}  // namespace twinsgd
