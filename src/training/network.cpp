// A dense network. A layer's inputs and outputs have a row for each unit, and a column for each point.
#include "training/losses.hpp"

namespace twinsgd::training {
namespace {

/// One pass of some points through each run's network, and the passes back that it allows.
class Pass {
 public:
  /// `shape` must outlive this. `classes` counts them down the rows.
  Pass(const NetworkShape& shape, const Tensor& classes, const Tensor& x, const Points& points)
      : shape_(shape),
        classes_(classes),
        x_(x),
        targets_(points.targets),
        inputs_{points.features.transposed()} {
    for (std::size_t l = 0; l + 1 < depth(); ++l) {
      const Expression z = affine(x, l, inputs_[l]);
      inputs_.emplace_back(shape.tanh ? tanh(z) : max(z, 0));
    }
    outputs_ = affine(x, depth() - 1, inputs_.back());
  }

  std::size_t depth() const { return shape_.layers.size(); }
  const Tensor& input(std::size_t l) const { return inputs_[l]; }

  Tensor losses() const {
    if (!shape_.softmax) return square(outputs_ - targets_) / 2;
    const Tensor shifted = outputs_ - largest(outputs_, kRows);
    return log(sum(exp(shifted), kRows)) - sum(shifted * is_label(), kRows);
  }

  Tensor mistakes() const {
    const Tensor size = sqrt(largest(square(outputs_), kRows));
    const Tensor is_top = 1 - (outputs_ < largest(outputs_, kRows) - kTieWidth<double> * size);
    return 1 - sum(is_top * is_label(), kRows) / sum(is_top, kRows);
  }

  Expression probabilities() const {
    const Tensor sizes = exp(outputs_ - largest(outputs_, kRows));
    return sizes * Tensor(1 / sum(sizes, kRows));
  }

  /// The loss's gradient in the outputs.
  Expression slopes() const { return shape_.softmax ? probabilities() - is_label() : outputs_ - targets_; }

  /// From a gradient in the outputs, that in each layer's outputs.
  std::vector<Tensor> back(const Tensor& of_outputs) const {
    std::vector<Tensor> each(depth(), of_outputs);
    for (std::size_t l = depth() - 1; l > 0; --l)
      each[l - 1] = multiply(weights_in(x_, l).transposed(), each[l]) * activation_slope(l);
    return each;
  }

  /// A row of parameters, in which each layer has the sum over the points of its `of_outputs` times `inputs`.
  Tensor summed(const std::vector<Tensor>& of_outputs, const std::vector<Tensor>& inputs) const {
    Tensor out(x_.operations(), of_outputs[0].shape().with(kRows, 1).with(kColumns, x_.shape()[kColumns]));
    for (std::size_t l = 0; l < depth(); ++l) {
      weights_in(out, l).assign(multiply(of_outputs[l], inputs[l].transposed()));
      if (shape_.biases) bias_in(out, l).assign(sum(of_outputs[l]));
    }
    return out;
  }

  Tensor gradient(const Tensor& of_outputs) const { return summed(back(of_outputs), inputs_); }

  /// How fast the outputs change as the parameters move along `vector`.
  Tensor forward(const Tensor& vector) const {
    Tensor change = affine(vector, 0, inputs_[0]);
    for (std::size_t l = 1; l < depth(); ++l)
      change = affine(vector, l, inputs_[l]) + multiply(weights_in(x_, l), change * activation_slope(l));
    return change;
  }

 private:
  Tensor matrix_in(const Tensor& parameters, std::size_t l) const {
    std::size_t first = 0;
    for (std::size_t before = 0; before < l; ++before) first += shape_.layers[before].size();
    return parameters.slice(kColumns, first, shape_.layers[l].size()).with_rows(shape_.layers[l].outputs);
  }
  Tensor weights_in(const Tensor& parameters, std::size_t l) const {
    return matrix_in(parameters, l).slice(kColumns, 0, shape_.layers[l].inputs - (shape_.biases ? 1 : 0));
  }
  Tensor bias_in(const Tensor& parameters, std::size_t l) const {
    return matrix_in(parameters, l).slice(kColumns, shape_.layers[l].inputs - 1);
  }

  Expression affine(const Tensor& parameters, std::size_t l, const Tensor& inputs) const {
    const Tensor product = multiply(weights_in(parameters, l), inputs);
    return shape_.biases ? product + bias_in(parameters, l) : Expression(product);
  }
  Expression activation_slope(std::size_t l) const {
    return shape_.tanh ? 1 - square(inputs_[l]) : 0 < inputs_[l];
  }
  Expression is_label() const { return equal(classes_, targets_); }

  const NetworkShape& shape_;
  Tensor classes_, x_, targets_;
  std::vector<Tensor> inputs_;
  Tensor outputs_;
};

/// The sum over the points of J^T M J, where J is the outputs' Jacobian and M a curvature in the outputs.
class NetworkCurvature : public Curvature {
 public:
  NetworkCurvature(const NetworkShape& shape, const Tensor& classes, const Tensor& x, const PointSet& set,
                   CurvatureKind kind)
      : shape_(shape),
        pass_(shape, classes, x, set.points),
        classes_(classes),
        weights_(set.weights),
        parameters_(x.shape()[kColumns]),
        of_softmax_(kind == CurvatureKind::kHessian && shape.softmax),
        vector_(of_softmax_                        ? pass_.probabilities()
                : kind == CurvatureKind::kGradient ? pass_.slopes()
                                                   : 1 + 0 * pass_.slopes()) {}

  Tensor times(const Tensor& vectors) const override {
    Tensor out(weights_.operations(),
               vector_.shape().with(kRows, vectors.shape()[kRows]).with(kColumns, parameters_));
    for (u32 row = 0; row < vectors.shape()[kRows]; ++row) {
      const Tensor change = pass_.forward(vectors.slice(kRows, row));
      const Tensor along = sum(vector_ * change, kRows);
      out.slice(kRows, row)
          .assign(pass_.gradient(weights_ * vector_ * (of_softmax_ ? change - along : Expression(along))));
    }
    return out;
  }

  Tensor matrix() const override { return times(identity(weights_.operations(), parameters_)); }

  Tensor diagonal() const override {
    std::vector<Tensor> squares(pass_.depth()), inputs;
    for_each_root(
        [&](std::size_t l, const Tensor& root) { squares[l] = squares[l] + weights_ * square(root); });
    for (std::size_t l = 0; l < pass_.depth(); ++l) inputs.emplace_back(square(pass_.input(l)));
    return pass_.summed(squares, inputs);
  }

  std::vector<Tensor> kronecker_factors() const override {
    std::vector<Tensor> factors(2 * pass_.depth());
    for_each_root([&](std::size_t l, const Tensor& root) { factors[2 * l] = factors[2 * l] + gram(root); });
    for (std::size_t l = 0; l < pass_.depth(); ++l) {
      const Tensor& input = pass_.input(l);
      const Tensor with_one(weights_.operations(), input.shape().with(kRows, shape_.layers[l].inputs));
      with_one.assign(1);
      with_one.slice(kRows, 0, input.shape()[kRows]).assign(input);
      factors[2 * l + 1] = gram(with_one);
    }
    return factors;
  }

 private:
  Tensor gram(const Tensor& columns) const {
    return multiply(weights_ * columns, columns.transposed(), true);
  }

  /// M is a sum of outer products. This passes each of their vectors back to each layer's outputs.
  void for_each_root(const std::function<void(std::size_t layer, const Tensor& root)>& use) const {
    for (u32 c = 0; c < (of_softmax_ ? vector_.shape()[kRows] : 1); ++c) {
      // diag(p) - p p^T is the sum over the classes of p_c (e_c - p) (e_c - p)^T.
      const std::vector<Tensor> each = pass_.back(
          of_softmax_ ? Tensor(Tensor(sqrt(vector_.slice(kRows, c))) * (equal(classes_, c) - vector_))
                      : vector_);
      for (std::size_t l = 0; l < each.size(); ++l) use(l, each[l]);
    }
  }

  const NetworkShape& shape_;
  Pass pass_;
  Tensor classes_, weights_;
  u32 parameters_;
  bool of_softmax_;
  Tensor vector_;  ///< The probabilities; or else M is this times its transpose.
};

class Network : public Model {
 public:
  Network(NetworkShape shape, Operations& operations)
      : shape_(std::move(shape)),
        classes_(Tensor::counting(operations, kRows, shape_.layers.back().outputs)) {}

  Tensor losses(const Tensor& x, const Points& points) const override {
    return Pass(shape_, classes_, x, points).losses();
  }
  Tensor mistakes(const Tensor& x, const Points& points) const override {
    return Pass(shape_, classes_, x, points).mistakes();
  }

  Tensor gradient(const Tensor& x, const Points& points, const Expression& weights) const override {
    const Pass pass(shape_, classes_, x, points);
    return pass.gradient(pass.slopes() * weights);
  }

  Tensor gradient_squares(const Tensor& x, const Points& points) const override {
    const Pass pass(shape_, classes_, x, points);
    const std::vector<Tensor> each = pass.back(pass.slopes());
    Tensor total;
    for (std::size_t l = 0; l < each.size(); ++l)
      total =
          total + sum(square(each[l]), kRows) * (sum(square(pass.input(l)), kRows) + (shape_.biases ? 1 : 0));
    return total;
  }

  std::unique_ptr<Curvature> curvature(const Tensor& x, const PointSet& set,
                                       CurvatureKind kind) const override {
    return std::make_unique<NetworkCurvature>(shape_, classes_, x, set, kind);
  }

  /// As PyTorch's: uniform within 1 / sqrt(inputs).
  Tensor random_start(const Draws& draws) const override {
    std::vector<double> limits;
    for (const Layer& layer : shape_.layers)
      limits.insert(limits.end(), layer.size(), 1 / std::sqrt(layer.inputs - 1));
    return draws.variates(batched::Variates::kUniform, Purpose::kStart, 0, 1, u32(limits.size())) *
           Tensor::shared(draws.operations(), limits);
  }

 private:
  NetworkShape shape_;
  Tensor classes_;
};

}  // namespace

std::unique_ptr<Model> network(NetworkShape shape, Operations& operations) {
  return std::make_unique<Network>(std::move(shape), operations);
}

}  // namespace twinsgd::training
