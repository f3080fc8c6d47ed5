// Each replicate's value of each metric, by the formulas of docs/configuration.md.
#pragma once

#include "training/objective.hpp"

namespace twinsgd::training {

class Metrics {
 public:
  /// All must outlive this.
  Metrics(const Objective& objective, const Model& model, const Data& data, const Draws& draws);

  /// For the runs `x` after t updates. `baseline` is any fixed iterate, whose gap has a mean of 0; or empty.
  Expression value(Metric metric, const Tensor& x, u64 t, const Tensor& baseline) const;

 private:
  Tensor squared_distance(const Tensor& x, int norm) const;
  Tensor mean_loss(const Tensor& x, const PointBlocks& set) const;
  Expression risk(const Tensor& x, const PointBlocks& set) const;
  Expression gap(const Tensor& x) const;
  Expression error(const Tensor& x, const PointBlocks& set) const;

  const Objective& objective_;
  const Model& model_;
  const Data& data_;
  const Draws& draws_;
  std::array<Tensor, kNorms> norm_factors_;
  PointBlocks sample_, test_set_;
  Tensor least_sample_risk_;
};

}  // namespace twinsgd::training
