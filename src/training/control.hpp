// Follows the control variate's linear model: see kernels/core/linear_control.hpp. It needs only the draws,
// so it serves whatever takes the updates.
#pragma once

#include "training/draws.hpp"

namespace twinsgd::training {

class ControlVariate {
 public:
  /// The problem of `draws` must have a linear control, and they must outlive this.
  explicit ControlVariate(const Draws& draws);

  /// Goes on to a checkpoint, whose updates the runs have taken. Writes what is to be taken off each of its
  /// cells to that column of `corrections`.
  void measure(std::size_t checkpoint, const Tensor& corrections);

 private:
  /// The sum, over some draws, of what moves each run: the noise for a base, and its hits for a twin.
  Tensor pushes(u64 first, u64 end) const;
  void take_piece();
  Expression modelled(Metric metric, std::size_t checkpoint) const;
  /// Some rows of a table of modes.
  Tensor rows_of(const float* table, std::size_t rows) const;

  const Draws& draws_;
  const Problem& problem_;
  const LinearControl& control_;
  const u32 modes_;
  bool follows_base_ = false;
  Tensor noise_, change_at_hit_;
  Tensor state_;  ///< A row for each part: a base less the noise-free run, or a twin less its base.
  std::size_t piece_ = 0;
};

}  // namespace twinsgd::training
