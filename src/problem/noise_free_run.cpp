#include "problem/noise_free_run.hpp"

namespace twinsgd {
namespace {

/// An adaptive rule is followed for this many updates, and is then taken to have settled.
constexpr u64 kMostFollowedUpdates = 4096;

}  // namespace

double mean_average_weight(const Method& method, u64 first, u64 end) {
  if (!method.average.is<UniformAverage>()) return method.average_weight<double>(first);
  return 1 - std::pow(double(first) / double(end), 1 / double(end - first));
}

NoiseFreeRun::NoiseFreeRun(const Problem& problem, const Path& path, const Linearisation& at)
    : problem_(problem), path_(path), at_(at), x_(at.adaptive.start), velocity_(0 * x_), squares_(0 * x_) {
  if (problem.method.averages()) averaged_gradient_ = gradient_at_iterate();
}

Eigen::ArrayXd NoiseFreeRun::advance(u64 end) {
  const Method& method = problem_.method;
  const u64 first = updates_;
  const Vector before = method.averages() ? gradient_at_iterate() : Vector();
  const auto length = double(end - first);
  const Eigen::ArrayXd factors =
      x_.size() > 0 ? advance_adaptive(end) : Eigen::ArrayXd::Ones(at_.axes.cols());
  updates_ = end;
  if (method.averages()) {
    const double kept = std::pow(1 - mean_average_weight(method, first, end), length);
    averaged_gradient_ = kept * averaged_gradient_ + (1 - kept) * (before + gradient_at_iterate()) / 2;
  }
  return std::max(0.0, problem_.schedule.total(first, end)) / length * factors;
}

Eigen::ArrayXd NoiseFreeRun::advance_adaptive(u64 end) {
  const Method& method = problem_.method;
  const AdaptiveLinearisation& near = at_.adaptive;
  const u64 followed = std::clamp(kMostFollowedUpdates, updates_, end);
  Eigen::ArrayXd total = 0 * x_, gradient = total;
  for (u64 k = updates_; k < followed; ++k) {
    const LinearRule rule = method.linear_rule(k);
    gradient.matrix().noalias() = near.hessian * x_.matrix();
    // The weight of the latest square in a mean of those that the rule remembers.
    const double fresh = std::isinf(rule.memory)
                             ? 1 / double(k + 1)
                             : 1 / (rule.memory * -std::expm1(double(k + 1) * std::log1p(-1 / rule.memory)));
    squares_ += fresh * (gradient.square() + near.variances.array() / method.batch - squares_);
    scales_ = rule.gain * near.P.array() / (rule.size * squares_.sqrt() + rule.epsilon).max(1e-100);
    velocity_ = rule.momentum * velocity_ + gradient;
    x_ -= problem_.schedule.at(k) * scales_ * velocity_;
    total += scales_;
  }
  const double shrunk =
      method.linear_rule(kMostFollowedUpdates).size / method.linear_rule((followed + end) / 2).size;
  if (end > followed) total += double(end - followed) * shrunk * scales_;
  return near.to_modes * total.matrix() / double(end - updates_);
}

Vector NoiseFreeRun::gradient_at_iterate() const {
  if (x_.size() > 0) return at_.adaptive.hessian * x_.matrix();
  // Momentum takes about 1 / (1 - momentum) updates to reach its speed.
  const double momentum = problem_.method.linear_rule(0).momentum;
  const double lag = momentum * (1 - std::pow(momentum, double(updates_))) / (1 - momentum);
  const double share = updates_ == 0 ? 0 : 1 - lag / double(updates_);
  return view_of(path_.gradient(problem_.schedule.total(0, updates_) * share / (1 - momentum)));
}

Vector NoiseFreeRun::gradient() const {
  return problem_.method.averages() ? averaged_gradient_ : gradient_at_iterate();
}

}  // namespace twinsgd
