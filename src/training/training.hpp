// The definition of training. Every run is stepped whole, in the user's coordinates and in f64.
#pragma once

#include "training/objective.hpp"

namespace twinsgd::training {

/// One update, as it passes through the stages of src/stages.
struct Update {
  const Model& model;
  const Data& data;
  const Draws& draws;
  const std::vector<Layer>& layers;
  double lambda;
  Tensor start;

  /// The weighted sum of some points' gradients, without the ridge.
  std::function<Tensor(const Tensor& x, const PointSet& set)> gradient_of = {};
  /// P times a direction.
  std::function<Expression(const Tensor& direction)> P = {};

  u64 k = 0;  ///< From 0.
  double eta = 0, decay = 0;
  PointBlocks batch = {};  ///< As each run sees it.
  Tensor direction = {};   ///< The gradient, until a rule turns it into D.
  Tensor x = {};
  Tensor average = {};  ///< Where metrics are taken, if not at x.

  /// In updates.
  u64 epoch() const { return std::max(1U, draws.problem().n / draws.problem().method.batch); }
  Tensor mean_gradient(const Tensor& at, const PointBlocks& points) const;
  /// At x.
  std::unique_ptr<Curvature> curvature(const PointBlocks& points, CurvatureKind kind) const;
  /// Like `vector`, with change(matrix, layer's number) in the place of each layer's matrix.
  Tensor by_layer(const Tensor& vector,
                  const std::function<Expression(const Tensor&, std::size_t)>& change) const;
};

/// Each set of replicates has its own copy, so a stage keeps its state in what it captures.
using Stage = std::function<void(Update&)>;

/// Roughly, how many numbers one run needs.
struct Footprint {
  double each_update = 0;
  double at_times = 0;  ///< Besides those.
};

struct Training : Definition {
  /// It can take O(d^3) work, which a tuned stepper does not need, so it is made on first use.
  std::function<const Objective&()> objective;
  std::vector<Layer> layers;
  std::vector<Stage> stages;
  Footprint of_stages;
  double weight_decay = 0;  ///< For the network stepper, which runs no stage.
  /// Empty for the model's random start.
  std::function<std::vector<double>()> start;
  /// For each checkpoint, the iterate of the gap's control variate; or nothing.
  std::function<std::vector<double>(std::size_t checkpoint)> gap_baseline;

  void run(Job& job, Operations& operations) const override;
  std::size_t bytes_each(const Problem& problem) const override;

 private:
  /// Of a replicate.
  Footprint footprint(const Problem& problem) const;
  void train(const Draws& draws, const Tensor& values, const Tensor& corrections, Job& job) const;
};

}  // namespace twinsgd::training
