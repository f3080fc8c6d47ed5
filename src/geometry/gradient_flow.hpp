// The flow dx/dtime = -P grad f of a pool's risk.
#pragma once

#include <mutex>

#include "geometry/frame.hpp"
#include "geometry/pool.hpp"

namespace twinsgd {

/// It is worked out at nodes, as far as it is needed. Safe to use from many threads.
class GradientFlow {
 public:
  /// A node's time, in units of the fastest mode's memory.
  using Grid = double (*)(std::size_t node);

  /// `fit` and `frame` must outlive this.
  GradientFlow(const PoolFit& fit, const Frame& frame, Vector start, Grid grid, std::size_t last_node)
      : fit_(fit), frame_(frame), start_(std::move(start)), grid_(grid), last_node_(last_node) {}

  std::size_t node_before(double time) const;
  std::size_t nearest_node(double time) const;
  Vector node(std::size_t index) const { return reach(index).x; }
  Vector position(double time) const { return between_nodes(time, &Node::x); }
  Vector gradient(double time) const { return -between_nodes(time, &Node::descent); }

 private:
  struct Node {
    Vector x, descent;
  };

  double time_of(std::size_t node) const { return grid_(node) / frame_.s.maxCoeff(); }
  Node reach(std::size_t index) const;
  Vector between_nodes(double time, Vector Node::*member) const;

  const PoolFit& fit_;
  const Frame& frame_;
  const Vector start_;
  const Grid grid_;
  const std::size_t last_node_;
  mutable std::mutex mutex_;
  mutable std::vector<Node> nodes_;
};

}  // namespace twinsgd
