#include "geometry/gradient_flow.hpp"

#include "kernels/cpu/interruption.hpp"

namespace twinsgd {

std::size_t GradientFlow::node_before(double time) const {
  std::size_t node = 0;
  while (node < last_node_ && time_of(node + 1) <= time) ++node;
  return node;
}

std::size_t GradientFlow::nearest_node(double time) const {
  const std::size_t before = node_before(time);
  return time - time_of(before) < time_of(before + 1) - time ? before : before + 1;
}

GradientFlow::Node GradientFlow::reach(std::size_t index) const {
  const std::lock_guard lock(mutex_);
  const auto rows = view_of(fit_.pool->rows);
  while (nodes_.size() <= index) {
    stop_if_asked();
    Vector x = start_;
    if (!nodes_.empty()) {
      // An exponential integrator on H, which bounds the Hessian, so a step of any length descends.
      const double span = time_of(nodes_.size()) - time_of(nodes_.size() - 1);
      const Vector modal = (frame_.W_inverse.transposed() * nodes_.back().descent).array() *
                           -(-span * frame_.s.array()).expm1();
      x = nodes_.back().x + frame_.W_inverse * modal;
    }
    nodes_.push_back({x, fit_.descent(x, rows * x)});
  }
  return nodes_[index];
}

Vector GradientFlow::between_nodes(double time, Vector Node::*member) const {
  const std::size_t node = node_before(time);
  const double part = std::min(1.0, (time - time_of(node)) / (time_of(node + 1) - time_of(node)));
  const Vector before = reach(node).*member;
  return before + part * (reach(node + 1).*member - before);
}

}  // namespace twinsgd
