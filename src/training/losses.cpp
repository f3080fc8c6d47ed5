#include "training/losses.hpp"

namespace twinsgd::training {
namespace {

class LinearPredictorModel : public Model {
 public:
  explicit LinearPredictorModel(MarginLoss loss) : loss_(std::move(loss)) {}

  Tensor losses(const Tensor& x, const Points& points) const override {
    return loss_.value(margins(x, points), points.targets);
  }

  Tensor gradient(const Tensor& x, const Points& points, const Expression& weights) const override {
    return multiply(slopes(x, points) * weights, points.features);
  }

  Tensor gradient_squares(const Tensor& x, const Points& points) const override {
    return square(slopes(x, points)) * row_squares(points);
  }

  std::unique_ptr<Curvature> curvature(const Tensor& x, const PointSet& set,
                                       CurvatureKind kind) const override {
    const Points& points = set.points;
    return outer_products(points.features,
                          kind == CurvatureKind::kHessian
                              ? loss_.curvature(margins(x, points), points.targets)
                              : square(slopes(x, points)),
                          set.weights);
  }

  Tensor mistakes(const Tensor& x, const Points& points) const override {
    const Tensor agreement = points.targets * margins(x, points);
    const Expression tie = kTieWidth<double> * sqrt(sum(square(x)) * row_squares(points));
    return ((agreement < -tie) + 1 - (tie < agreement)) / 2;
  }

 private:
  static Tensor margins(const Tensor& x, const Points& points) {
    return multiply(x, points.features.transposed());
  }
  static Tensor row_squares(const Points& points) { return sum(square(points.features)).transposed(); }
  Expression slopes(const Tensor& x, const Points& points) const {
    return loss_.slope(margins(x, points), points.targets);
  }

  MarginLoss loss_;
};

/// weight * diag(slopes) C diag(slopes), whatever the points.
class QuadraticHessian : public Curvature {
 public:
  QuadraticHessian(Tensor C, Tensor slopes, Tensor weight)
      : C_(std::move(C)), slopes_(std::move(slopes)), weight_(std::move(weight)) {}

  Tensor times(const Tensor& vectors) const override {
    return weight_ * slopes_ * transformed(vectors * slopes_, C_);
  }
  Tensor diagonal() const override {
    return weight_ * square(slopes_) * (C_ ? Expression(C_.shape()[kRows] == 1 ? C_ : C_.diagonal()) : 1);
  }
  Tensor matrix() const override { return times(identity(slopes_.operations(), slopes_.shape()[kColumns])); }
  std::vector<Tensor> kronecker_factors() const override { return {}; }

 private:
  Tensor C_, slopes_, weight_;
};

class QuadraticModel : public Model {
 public:
  QuadraticModel(Tensor C, double warp) : C_(std::move(C)), warp_(warp) {}

  Tensor losses(const Tensor& x, const Points& points) const override {
    const Tensor residuals = feature(x) - points.features;
    return sum(residuals * transformed(residuals, C_) / 2).transposed();
  }

  Tensor gradient(const Tensor& x, const Points& points, const Expression& weights) const override {
    return gradient_for(x, sum(Tensor(weights).transposed() * (feature(x) - points.features), kRows));
  }

  Tensor gradient_squares(const Tensor& x, const Points& points) const override {
    return sum(square(gradient_for(x, feature(x) - points.features))).transposed();
  }

  std::unique_ptr<Curvature> curvature(const Tensor& x, const PointSet& set,
                                       CurvatureKind kind) const override {
    if (kind == CurvatureKind::kHessian)
      return std::make_unique<QuadraticHessian>(C_, slopes(x), sum(set.weights));
    return outer_products(gradient_for(x, feature(x) - set.points.features), 1, set.weights);
  }

 private:
  Expression feature(const Tensor& x) const { return warp_ == 0 ? Expression(x) : x + warp_ * tanh(x); }
  Expression slopes(const Tensor& x) const { return 1 + warp_ * (1 - square(tanh(x))); }
  Expression gradient_for(const Tensor& x, const Expression& residuals) const {
    return warp_ == 0 ? transformed(residuals, C_) : slopes(x) * transformed(residuals, C_);
  }

  Tensor C_;
  double warp_;
};

}  // namespace

MarginLoss logistic_loss() {
  return {[](const Tensor& margin, const Tensor& y) { return softplus(-y * margin); },
          [](const Tensor& margin, const Tensor& y) { return y / (-1 - exp(y * margin)); },
          [](const Tensor& margin, const Tensor&) { return 1 / (2 + exp(margin) + exp(-margin)); }};
}

MarginLoss squared_loss() {
  return {[](const Tensor& margin, const Tensor& y) { return square(margin - y) / 2; },
          [](const Tensor& margin, const Tensor& y) { return margin - y; },
          [](const Tensor&, const Tensor&) { return Expression(1); }};
}

MarginLoss hinge_loss() {
  return {[](const Tensor& margin, const Tensor& y) { return max(1 - y * margin, 0); },
          [](const Tensor& margin, const Tensor& y) { return -y * (y * margin < 1); },
          [](const Tensor&, const Tensor&) { return Expression(0); }};
}

MarginLoss huber_loss(double delta) {
  const auto slope = [delta](const Tensor& margin, const Tensor& y) {
    return max(-max(y - margin, -delta), -delta);
  };
  return {
      [slope](const Tensor& margin, const Tensor& y) {
        const Tensor clipped = slope(margin, y);
        return clipped * (margin - y - clipped / 2);
      },
      slope,
      [delta](const Tensor& margin, const Tensor& y) { return 1 - (delta * delta < square(margin - y)); }};
}

std::unique_ptr<Model> linear_predictor(MarginLoss loss) {
  return std::make_unique<LinearPredictorModel>(std::move(loss));
}

std::unique_ptr<Model> quadratic_model(Tensor C, double warp) {
  return std::make_unique<QuadraticModel>(std::move(C), warp);
}

}  // namespace twinsgd::training
