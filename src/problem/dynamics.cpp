#include "problem/dynamics.hpp"

namespace twinsgd {

double Dynamics::step_factor(u64 k, double offset) const {
  const LinearRule linear = rule(k);
  if (!linear.adaptive) return linear.gain;
  const double size = std::hypot(geometry_.gradient_size / std::sqrt(problem_.method.batch), offset);
  return linear.gain / (linear.size * size + linear.epsilon);
}

double Dynamics::flow_time(u64 t) const {
  // An average lags by about its window, or by half of it if that is the whole run.
  const double lag = 1 / problem_.method.average_weight<double>(t - 1) - 1;
  const u64 reached = t - u64(std::min(lag, double(t) / 2));
  // Momentum takes 1 / (1 - momentum) updates to reach its speed.
  const double start_up = 1 - std::pow(rule(0).momentum, double(reached) / 2);
  return problem_.schedule.total(0, reached) * speed(reached / 2) * start_up;
}

double Dynamics::stability_limit() const {
  const LinearRule linear = rule(0);
  return 2 * (1 + linear.momentum) / (linear.nesterov ? 1 + 2 * linear.momentum : 1);
}

}  // namespace twinsgd
