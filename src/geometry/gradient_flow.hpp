// The flow dx/dtime = -P grad f of a pool's risk.
#pragma once

#include <mutex>

#include "geometry/frame.hpp"
#include "geometry/pool.hpp"
#include "kernels/core/interruption.hpp"

namespace twinsgd {

/// It is worked out at nodes, as far as it is needed. Safe to use from many threads.
class GradientFlow {
 public:
  /// A node's time, in units of the fastest mode's memory.
  using Grid = double (*)(std::size_t node);

  /// `fit` and `frame` must outlive this.
  GradientFlow(const PoolFit& fit, const Frame& frame, Vector start, Grid grid, std::size_t last_node)
      : fit_(fit), frame_(frame), start_(std::move(start)), grid_(grid), last_node_(last_node) {}

  std::size_t node_before(double time) const {
    std::size_t node = 0;
    while (node < last_node_ && time_of(node + 1) <= time) ++node;
    return node;
  }

  std::size_t nearest_node(double time) const {
    const std::size_t before = node_before(time);
    return time - time_of(before) < time_of(before + 1) - time ? before : before + 1;
  }

  Vector node(std::size_t index) const { return reach(index).x; }
  Vector position(double time) const { return between_nodes(time, &Node::x); }
  Vector gradient(double time) const { return -between_nodes(time, &Node::descent); }

 private:
  struct Node {
    Vector x, descent;
  };

  double time_of(std::size_t node) const { return grid_(node) / frame_.s.maxCoeff(); }

  Node reach(std::size_t index) const {
    const std::lock_guard lock(mutex_);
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
      nodes_.push_back({x, fit_.descent(x, fit_.residuals_at(fit_, x))});
    }
    return nodes_[index];
  }

  Vector between_nodes(double time, Vector Node::*member) const {
    const std::size_t node = node_before(time);
    const double part = std::min(1.0, (time - time_of(node)) / (time_of(node + 1) - time_of(node)));
    const Vector before = reach(node).*member;
    return before + part * (reach(node + 1).*member - before);
  }

  const PoolFit& fit_;
  const Frame& frame_;
  const Vector start_;
  const Grid grid_;
  const std::size_t last_node_;
  mutable std::mutex mutex_;
  mutable std::vector<Node> nodes_;
};

}  // namespace twinsgd
