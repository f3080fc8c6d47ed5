// The formulas are PyTorch's. All state starts at 0.
#include "stages/kinds.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

using training::Stage, training::Tensor, training::Update;

Stage sgd(const Parameters& given) {
  const double momentum = given.at[Momentum::kMomentum];
  const bool nesterov = given.at[Momentum::kNesterov] != 0;
  if (momentum == 0) return {};
  return [=, v = Tensor()](Update& u) mutable {
    v = momentum * v + u.direction;
    u.direction = nesterov ? Tensor(u.direction + momentum * v) : v;
  };
}

/// Where AdamW and Muon have it.
constexpr int kWeightDecay = 3;

/// With the square of `size` in its second moment.
Stage adam_with(const Parameters& given, Tensor (*size)(const Update&), double decay = 0) {
  return [=, beta1 = given.at[Adaptive::kBeta1], beta2 = given.at[Adaptive::kBeta2],
          epsilon = given.at[Adaptive::kEpsilon], m = Tensor(), v = Tensor()](Update& u) mutable {
    m = beta1 * m + (1 - beta1) * u.direction;
    v = beta2 * v + (1 - beta2) * square(size(u));
    u.direction =
        m * (1 / (1 - std::pow(beta1, u.k + 1))) / (sqrt(v * (1 / (1 - std::pow(beta2, u.k + 1)))) + epsilon);
    u.decay = decay;
  };
}

Tensor the_gradient(const Update& u) { return u.direction; }

/// The batch's Hessian times random signs, which twins share.
Tensor hessian_on_signs(const Update& u) {
  const Tensor signs = 2 * (0 < u.draws.variates(batched::Variates::kUniform, Purpose::kSigns, u.k, 1,
                                                 u.x.shape()[training::kColumns])) -
                       1;
  return u.curvature(u.batch, training::CurvatureKind::kHessian)->times(signs) + u.lambda * signs;
}

Stage adam(const Parameters& given) { return adam_with(given, the_gradient); }
Stage adamw(const Parameters& given) { return adam_with(given, the_gradient, given.at[kWeightDecay]); }
Stage adahessian(const Parameters& given) { return adam_with(given, hessian_on_signs); }

/// Five Newton-Schulz steps, which bring each singular value near to 1.
Tensor orthogonalised(const Tensor& matrix) {
  if (matrix.shape()[training::kRows] > matrix.shape()[training::kColumns])
    return orthogonalised(matrix.transposed()).transposed();
  Tensor X = matrix / Tensor(max(sqrt(sum(sum(square(matrix)), training::kRows)), 1e-7));
  for (int step = 0; step < 5; ++step) {
    const Tensor A = multiply(X, X.transposed());
    X = 3.4445 * X + multiply(-4.775 * A + 2.0315 * multiply(A, A), X);
  }
  return X;
}

Stage muon(const Parameters& given) {
  return [momentum = given.at[Momentum::kMomentum], nesterov = given.at[Momentum::kNesterov] != 0,
          decay = given.at[kWeightDecay], m = Tensor()](Update& u) mutable {
    m = momentum * m + (1 - momentum) * u.direction;
    u.direction =
        u.by_layer(nesterov ? Tensor(momentum * m + (1 - momentum) * u.direction) : m,
                   [&](const Tensor& matrix, std::size_t i) {
                     return std::sqrt(std::max(1.0, double(u.layers[i].outputs) / u.layers[i].inputs)) *
                            orthogonalised(matrix);
                   });
    u.decay = decay;
  };
}

Stage rmsprop(const Parameters& given) {
  return [beta2 = given.at[Adaptive::kBeta2], epsilon = given.at[Adaptive::kEpsilon],
          v = Tensor()](Update& u) mutable {
    v = beta2 * v + (1 - beta2) * square(u.direction);
    u.direction = u.direction / (sqrt(v) + epsilon);
  };
}

Stage adagrad(const Parameters& given) {
  return [epsilon = given.at[Adaptive::kEpsilon], v = Tensor()](Update& u) mutable {
    v = v + square(u.direction);
    u.direction = u.direction / (sqrt(v) + epsilon);
  };
}

void tune_sgd(const Parameters& given, Method& method) {
  if (given.at[Momentum::kMomentum] > 0) method.rule = Momentum{};
  method.rule_parameters = given;
}

void tune_adaptive(const Parameters& given, Method& method) {
  method.rule = Adaptive{};
  method.rule_parameters = given;
}

void aim_as_adam(const Parameters& given, Method& method) {
  tune_adaptive(given, method);
  method.rule_parameters.at[Adaptive::kCorrects] = 1;
}

void aim_muon_as_adam(const Parameters& given, Method& method) {
  tune_adaptive({{given.at[Momentum::kMomentum], 0.9, 1e-8, 1}}, method);
}

StageCost adamw_cost(const Sizes& sizes) { return {4 * sizes.parameters, {3 * sizes.parameters}}; }

StageCost adahessian_cost(const Sizes& sizes) {
  if (!sizes.has_hessian)
    throw InputError("optimizer is \"adahessian\", but this loss has a Hessian of 0; use \"adam\"");
  return {(2 * sizes.batch + 12) * sizes.parameters, {6 * sizes.parameters, points_footprint(sizes)}};
}

StageCost muon_cost(const Sizes& sizes) {
  StageCost cost{0, {8 * sizes.parameters}};
  for (const training::Layer& layer : sizes.layers)
    cost.work += (10 + 3.0 * std::min(layer.outputs, layer.inputs)) * layer.size();
  return cost;
}

}  // namespace

const StageKinds& optimizer_table() {
  constexpr ParameterKey kMomentum = {"momentum", Momentum::kMomentum, ParameterKey::kFromZeroBelowOne};
  constexpr ParameterKey kNesterov = {"nesterov", Momentum::kNesterov, ParameterKey::kTrueOrFalse};
  constexpr ParameterKey kBeta1 = {"beta1", Adaptive::kBeta1, ParameterKey::kFromZeroBelowOne};
  constexpr ParameterKey kBeta2 = {"beta2", Adaptive::kBeta2, ParameterKey::kFromZeroBelowOne};
  constexpr ParameterKey kEpsilon = {"epsilon", Adaptive::kEpsilon, ParameterKey::kPositive};
  constexpr ParameterKey kDecay = {"weight_decay", kWeightDecay, ParameterKey::kFromZero};
  static const StageKinds table = {
      {"sgd", sgd, {kMomentum, kNesterov}, {}, tune_sgd},
      {"adam", adam, {kBeta1, kBeta2, kEpsilon}, {{0.9, 0.999, 1e-8, 1}}, tune_adaptive},
      {"rmsprop", rmsprop, {kBeta2, kEpsilon}, {{0, 0.99, 1e-8, 0}}, tune_adaptive},
      {"adagrad", adagrad, {kEpsilon}, {{0, 1, 1e-10, 0}}, tune_adaptive},
      {"adamw",
       adamw,
       {kBeta1, kBeta2, kEpsilon, kDecay},
       {{0.9, 0.999, 1e-8, 0.01}},
       aim_as_adam,
       adamw_cost,
       kWeightDecay},
      {"adahessian",
       adahessian,
       {kBeta1, kBeta2, kEpsilon},
       {{0.9, 0.999, 1e-4}},
       aim_as_adam,
       adahessian_cost},
      {"muon", muon, {kMomentum, kNesterov, kDecay}, {{0.95, 1}}, aim_muon_as_adam, muon_cost},
  };
  return table;
}

StageSpec read_optimizer(const Field& root, bool kind_varies, Method& method) {
  const Field field = root["optimizer"];
  return read_kind(field, kind_in(field, optimizer_table()), kind_varies, method);
}

}  // namespace twinsgd
