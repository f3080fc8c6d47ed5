// A loss of kernels/core/losses.hpp on all of a pool's rows at once, so that set-up is compiled once for
// every loss.
#pragma once

#include "geometry/linear.hpp"
#include "kernels/core/models.hpp"

namespace twinsgd {

class RowLosses {
 public:
  /// `targets` must outlive this. A finite `delta` turns the squared loss into Huber's.
  RowLosses(ModelKind model, const std::vector<double>& targets, double delta = HUGE_VAL);

  double largest_curvature = 0, largest_residual = 0;
  Vector weights;  ///< Unless empty, each row's loss counts so many times.

  bool has_kinks() const { return std::isfinite(delta_); }
  Vector values(const Vector& margins) const;
  Vector residuals(const Vector& margins) const;
  Vector curvatures(const Vector& margins) const;
  /// l(margin + shift) - l(margin), which keeps its digits when the shift is small.
  Vector changes(const Vector& margins, const Vector& shifts) const;

 private:
  template <class OfRow>
  Vector for_each_row(OfRow of_row) const;

  ModelKind model_;
  const std::vector<double>* targets_;
  double delta_;
};

}  // namespace twinsgd
