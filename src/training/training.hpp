// The definition of training. Every run is stepped whole, in the user's coordinates and in f64.
#pragma once

#include "training/stage.hpp"

namespace twinsgd::training {

struct Training : Definition {
  /// It can take O(d^3) work, which a tuned stepper does not need, so it is made on first use.
  std::function<const Objective&()> objective;
  std::vector<Stage> stages;
  std::function<std::vector<double>()> start;
  /// For each checkpoint, the iterate of the gap's control variate; or nothing.
  std::function<std::vector<double>(std::size_t checkpoint)> gap_baseline;

  void run(Job& job, Operations& operations) const override;
  std::size_t bytes_each(const Problem& problem) const override;
};

}  // namespace twinsgd::training
