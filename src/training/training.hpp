// The definition of training. Every run is stepped whole, in the user's coordinates and in f64.
#pragma once

#include "training/objective.hpp"

namespace twinsgd::training {

/// One update, as it passes through the stages of src/stages.
struct Update {
  const Model& model;
  double lambda;
  Tensor P;  ///< For transformed().
  Tensor start;

  u64 k = 0;  ///< From 0.
  double eta = 0;
  Points batch = {};       ///< Each run's own.
  Expression weights = 1;  ///< Of its points in the gradient.
  Tensor direction = {};   ///< The gradient, until a rule turns it into D.
  Tensor x = {};
  Tensor average = {};  ///< Where metrics are taken, if not at x.
};

/// Each job has its own copy, so a stage keeps its state in what it captures.
using Stage = std::function<void(Update&)>;

struct Training : Definition {
  /// It can take O(d^3) work, which a tuned stepper does not need, so it is made on first use.
  std::function<const Objective&()> objective;
  std::vector<Stage> stages;
  std::function<std::vector<double>()> start;
  /// For each checkpoint, the iterate of the gap's control variate; or nothing.
  std::function<std::vector<double>(std::size_t checkpoint)> gap_baseline;

  void run(Job& job, Operations& operations) const override;
  std::size_t bytes_each(const Problem& problem) const override;
};

}  // namespace twinsgd::training
