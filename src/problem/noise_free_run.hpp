// A run without its noise, roughly, as the control variate needs it. An error here costs only variance.
#pragma once

#include "geometry/linearisation.hpp"
#include "problem/dynamics.hpp"

namespace twinsgd {

class NoiseFreeRun {
 public:
  /// All must outlive this.
  NoiseFreeRun(const Problem& problem, const Path& path, const Linearisation& at);

  /// Goes on to update `end`. Gives each mode's mean eta since the last call, as in x <- x - eta v.
  Eigen::ArrayXd advance(u64 end);
  /// Of the risk at the iterate that is measured, in the user's coordinates.
  Vector gradient() const;

 private:
  Eigen::ArrayXd advance_adaptive(u64 end);
  Vector gradient_at_iterate() const;

  const Problem& problem_;
  const Path& path_;
  const Linearisation& at_;
  u64 updates_ = 0;
  Vector averaged_gradient_;
  /// An adaptive rule on the quadratic at the optimum, with the mean squares that the noise would give it.
  Eigen::ArrayXd x_, velocity_, squares_, scales_;
};

/// The one weight that would leave as much of the average as updates [first, end) do.
double mean_average_weight(const Method& method, u64 first, u64 end);

}  // namespace twinsgd
