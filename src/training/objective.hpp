// What is to be minimised, in the user's coordinates: data, a model's loss on them, and a ridge.
#pragma once

#include <functional>

#include "training/curvature.hpp"

namespace twinsgd::training {

/// A matrix of parameters. A model's lie one after another, each by rows.
struct Layer {
  u32 outputs, inputs;  ///< A bias counts as the last input.

  u32 size() const { return outputs * inputs; }
};

/// Each run's parameters are one row of `x`. A value for each point is a column. None includes the ridge.
class Model {
 public:
  virtual ~Model() = default;

  virtual Tensor losses(const Tensor& x, const Points& points) const = 0;
  /// The sum of each point's gradient times its weight.
  virtual Tensor gradient(const Tensor& x, const Points& points, const Expression& weights) const = 0;
  /// The squared length of each point's gradient.
  virtual Tensor gradient_squares(const Tensor& x, const Points& points) const = 0;
  virtual std::unique_ptr<Curvature> curvature(const Tensor& x, const PointSet& set,
                                               CurvatureKind kind) const = 0;
  /// For a model with classes: 1 for each point that it gets wrong, and (k - 1)/k where the right one ties
  /// with k - 1 others.
  virtual Tensor mistakes(const Tensor& /*x*/, const Points& /*points*/) const { return {}; }
  /// For a model that can draw each replicate's start.
  virtual Tensor random_start(const Draws& /*draws*/) const { return {}; }
};

struct Objective {
  std::function<std::unique_ptr<Data>(const Draws&)> data;
  std::function<std::unique_ptr<Model>(Operations&)> model;
  double lambda = 0;

  // A model that knows its H and its optimum also gives these. An empty map is the identity.
  LinearMap P = {};
  /// A squared norm is the length of v times this, squared.
  std::array<LinearMap, kNorms> norm_factors = {};
  double loss_of_spread = 0;  ///< The constant by which the loss of Data::population() is too low.
  double least_risk = 0;      ///< Over Data::population(), with the ridge.
  /// The same for other weights of a pool's rows.
  std::function<double(std::span<const double> weights)> least_risk_with = {};

  /// A pool's points as the network stepper reads them.
  std::function<const std::vector<float>&()> single_table = {};
  std::function<const std::vector<double>&()> double_table = {};
};

}  // namespace twinsgd::training
