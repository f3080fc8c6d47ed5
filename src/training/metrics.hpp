// Each replicate's value of each metric, by the formulas of docs/configuration.md.
#pragma once

#include "training/network_stepper.hpp"

namespace twinsgd::training {

struct Checkpoint {
  Tensor x;  ///< The runs.
  u64 t;
  Tensor baseline;  ///< Any fixed iterate, whose gap has a mean of 0; or empty.
  /// The base's mean losses, which several metrics need.
  Tensor test_loss = {}, sample_loss = {};
};

class Metrics {
 public:
  /// All must outlive this. `stepper` may be null.
  Metrics(const Objective& objective, const Model& model, const Data& data, const Draws& draws,
          const NetworkStepper* stepper);

  Expression value(Metric metric, Checkpoint& at) const;
  /// Each twin's share of that.
  Tensor shares_of(Metric metric, const Checkpoint& at) const;

 private:
  Expression of_each_twin(Metric metric, const Tensor& x) const;
  Tensor mean_loss(const Tensor& x, const PointBlocks& set) const;
  /// The same, or the share of mistakes, from the network stepper if it can.
  Tensor mean_of_base(NetworkPass::Kind kind, const Checkpoint& at, const PointBlocks& set) const;
  const Tensor& test_loss(Checkpoint& at) const;
  const Tensor& sample_loss(Checkpoint& at) const;
  Expression risk(const Tensor& x, const PointBlocks& set) const;

  const Objective& objective_;
  const Model& model_;
  const Data& data_;
  const Draws& draws_;
  const NetworkStepper* stepper_;
  std::array<Tensor, kNorms> norm_factors_;
  PointBlocks sample_, test_set_;
  Tensor least_sample_risk_;
};

}  // namespace twinsgd::training
