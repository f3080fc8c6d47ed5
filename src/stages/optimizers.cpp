// The formulas are PyTorch's. All state starts at 0.
#include "stages/kinds.hpp"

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

Stage adam(const Parameters& given) {
  return [beta1 = given.at[Adaptive::kBeta1], beta2 = given.at[Adaptive::kBeta2],
          epsilon = given.at[Adaptive::kEpsilon], m = Tensor(), v = Tensor()](Update& u) mutable {
    m = beta1 * m + (1 - beta1) * u.direction;
    v = beta2 * v + (1 - beta2) * square(u.direction);
    u.direction = m / (1 - std::pow(beta1, u.k + 1)) / (sqrt(v / (1 - std::pow(beta2, u.k + 1))) + epsilon);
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

}  // namespace

const StageKinds& optimizer_table() {
  constexpr ParameterKey kMomentum = {"momentum", Momentum::kMomentum, ParameterKey::kFromZeroBelowOne};
  constexpr ParameterKey kNesterov = {"nesterov", Momentum::kNesterov, ParameterKey::kTrueOrFalse};
  constexpr ParameterKey kBeta1 = {"beta1", Adaptive::kBeta1, ParameterKey::kFromZeroBelowOne};
  constexpr ParameterKey kBeta2 = {"beta2", Adaptive::kBeta2, ParameterKey::kFromZeroBelowOne};
  constexpr ParameterKey kEpsilon = {"epsilon", Adaptive::kEpsilon, ParameterKey::kPositive};
  static const StageKinds table = {
      {"sgd", sgd, {kMomentum, kNesterov}, {}, tune_sgd},
      {"adam", adam, {kBeta1, kBeta2, kEpsilon}, {{0.9, 0.999, 1e-8, 1}}, tune_adaptive},
      {"rmsprop", rmsprop, {kBeta2, kEpsilon}, {{0, 0.99, 1e-8, 0}}, tune_adaptive},
      {"adagrad", adagrad, {kEpsilon}, {{0, 1, 1e-10, 0}}, tune_adaptive},
  };
  return table;
}

StageSpec read_optimizer(const Field& root, bool kind_varies, Method& method) {
  return read_kind(root["optimizer"], kind_in(root["optimizer"], optimizer_table()), kind_varies, method);
}

}  // namespace twinsgd
