// The points that each replicate trains and is tested on.
#pragma once

#include "training/draws.hpp"

namespace twinsgd::training {

struct Points {
  Tensor features;  ///< A row for each point.
  Tensor targets;   ///< A column for each. Only a pool has them.
};

/// A mean over some points: the sum of each one's value times its column of `weights`.
struct PointSet {
  Points points;
  Expression weights = 1;
};

class Data {
 public:
  virtual ~Data() = default;

  /// The sample's points in some slots, which are one to a row.
  virtual Points in_slots(const Tensor& slots) const = 0;
  /// What each twin sees in the slot that it replaces.
  virtual Points replacements() const = 0;

  virtual PointSet population() const = 0;
  virtual PointSet sample() const = 0;
  virtual PointSet test_set(const PointSet& /*sample*/) const { return population(); }
};

/// For a sample of the rows of a table. All arguments must outlive it.
std::unique_ptr<Data> pool_data(const Draws& draws, const Array& rows, const std::vector<double>& targets);

/// For points that are `mean` plus variates times `factor`. The loss must be quadratic in the point: a set of
/// points is then its mean alone, up to a constant that no metric sees.
std::unique_ptr<Data> drawn_data(const Draws& draws, batched::Variates::Law law, std::vector<double> mean,
                                 const LinearMap& factor);

}  // namespace twinsgd::training
