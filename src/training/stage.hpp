// One update, as it passes through the stages of src/stages.
#pragma once

#include "training/objective.hpp"

namespace twinsgd::training {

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

}  // namespace twinsgd::training
