// What is to be minimised, in the user's coordinates: data, a model's loss on them, and a ridge.
#pragma once

#include <functional>
#include "training/data.hpp"

namespace twinsgd::training {

/// Each run's parameters are one row of `x`. A value for each point is a column. None includes the ridge.
class Model {
 public:
  virtual ~Model() = default;

  virtual Tensor losses(const Tensor& x, const Points& points) const = 0;
  /// The sum of each point's gradient times its weight.
  virtual Tensor gradient(const Tensor& x, const Points& points, const Expression& weights) const = 0;
  /// For a model with classes: 1 for each point that it gets wrong, and 1/2 for a tie.
  virtual Tensor mistakes(const Tensor& /*x*/, const Points& /*points*/) const { return {}; }
  /// A model may draw each replicate's start, in place of the experiment's.
  virtual Tensor start(const Draws& /*draws*/, const Tensor& given) const { return given; }
};

struct Objective {
  std::function<std::unique_ptr<Data>(const Draws&)> data;
  std::function<std::unique_ptr<Model>(Operations&)> model;
  double lambda = 0;

  // A model that knows its H and its optimum also gives these. An empty map is the identity.
  LinearMap P = {};
  std::array<LinearMap, kNorms> norm_factors =
      {};                 ///< A squared norm is the length of v times this, squared.
  double least_risk = 0;  ///< Over Data::population(), with the ridge.
  /// The same for other weights of a pool's rows.
  std::function<double(std::span<const double> weights)> least_risk_with = {};
};

}  // namespace twinsgd::training
