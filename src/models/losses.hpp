// The losses that the definition trains on, by the formulas of docs/configuration.md.
#pragma once

#include "training/objective.hpp"

namespace twinsgd::training {

/// A loss of the margin a.x and the target y.
class LinearPredictorLoss : public Model {
 public:
  using OfMargin = Expression (*)(const Expression& margin, const Expression& y);

  LinearPredictorLoss(OfMargin loss, OfMargin slope) : loss_(loss), slope_(slope) {}

  Tensor losses(const Tensor& x, const Points& points) const override {
    return loss_(margins(x, points), points.targets);
  }

  Tensor gradient(const Tensor& x, const Points& points, const Expression& weights) const override {
    return multiply(weights * slope_(margins(x, points), points.targets), points.features);
  }

  Tensor mistakes(const Tensor& x, const Points& points) const override {
    const Tensor agreement = points.targets * margins(x, points);
    const Expression tie =
        kTieWidth<double> * sqrt(sum(square(x)) * sum(square(points.features)).transposed());
    return ((agreement < -tie) + 1 - (tie < agreement)) / 2;
  }

 private:
  static Tensor margins(const Tensor& x, const Points& points) {
    return multiply(x, points.features.transposed());
  }

  OfMargin loss_, slope_;
};

inline std::unique_ptr<Model> loss_of(Logistic) {
  return std::make_unique<LinearPredictorLoss>(
      [](const Expression& margin, const Expression& y) { return softplus(-y * margin); },
      [](const Expression& margin, const Expression& y) { return -y / (1 + exp(y * margin)); });
}

inline std::unique_ptr<Model> loss_of(Squared) {
  return std::make_unique<LinearPredictorLoss>(
      [](const Expression& margin, const Expression& y) { return square(margin - y) / 2; },
      [](const Expression& margin, const Expression& y) { return margin - y; });
}

/// (g(x) - z)^T C (g(x) - z) / 2, with g(u) = u + warp tanh u.
class QuadraticLoss : public Model {
 public:
  QuadraticLoss(Tensor C, double warp) : C_(std::move(C)), warp_(warp) {}

  Tensor losses(const Tensor& x, const Points& points) const override {
    const Tensor residuals = feature(x) - points.features;
    return sum(residuals * transformed(residuals, C_) / 2).transposed();
  }

  Tensor gradient(const Tensor& x, const Points& points, const Expression& weights) const override {
    const Tensor residual = sum(weights * Tensor(feature(x) - points.features).transposed()).transposed();
    return warp_ == 0 ? transformed(residual, C_)
                      : (1 + warp_ * (1 - square(tanh(x)))) * transformed(residual, C_);
  }

 private:
  Expression feature(const Tensor& x) const { return warp_ == 0 ? Expression(x) : x + warp_ * tanh(x); }

  Tensor C_;
  double warp_;
};

}  // namespace twinsgd::training
