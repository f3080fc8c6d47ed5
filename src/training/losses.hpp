// The losses that the definition trains on, by the formulas of docs/configuration.md.
#pragma once

#include "training/objective.hpp"

namespace twinsgd::training {

/// A function of the margin a.x and the target y, with its first two derivatives in the margin.
struct MarginLoss {
  using OfMargin = std::function<Expression(const Tensor& margin, const Tensor& y)>;

  OfMargin value, slope, curvature;
};

MarginLoss logistic_loss();
MarginLoss squared_loss();
MarginLoss hinge_loss();
MarginLoss huber_loss(double delta);

std::unique_ptr<Model> linear_predictor(MarginLoss loss);

/// (g(x) - z)^T C (g(x) - z) / 2, with g(u) = u + warp tanh u. C is as for transformed().
std::unique_ptr<Model> quadratic_model(Tensor C, double warp);

/// Layers with a bias each, and an activation between them. Without biases, one layer is softmax regression.
struct NetworkShape {
  std::vector<Layer> layers;
  bool biases = true;
  bool tanh = false;    ///< Or else ReLU.
  bool softmax = true;  ///< Or else the squared loss of one output.
};

std::unique_ptr<Model> network(NetworkShape shape, Operations& operations);

}  // namespace twinsgd::training
