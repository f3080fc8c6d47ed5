// The points that each replicate trains and is tested on.
#pragma once

#include "training/draws.hpp"

namespace twinsgd::training {

struct Points {
  Tensor features;      ///< A row for each point.
  Tensor targets;       ///< A column for each. Only a pool has them.
  Tensor numbers = {};  ///< Of their rows in the pool, one to a row.
};

/// Some points, with a column of weights for each.
struct PointSet {
  Points points;
  Expression weights = 1;
};

/// A mean over points that come a block at a time, so that memory does not grow with their number.
struct PointBlocks {
  std::size_t count = 0;
  std::function<PointSet(std::size_t block)> at;

  /// `of_block` gives a block's weighted sum.
  Tensor mean(const std::function<Tensor(const PointSet&)>& of_block) const;
};

/// The most points in a block.
inline u32 block_size(std::size_t features) {
  return u32(std::clamp<std::size_t>(32768 / features, 64, 512));
}

class Data {
 public:
  Data(const Draws& draws, std::size_t features) : draws_(draws), block_(block_size(features)) {}
  virtual ~Data() = default;

  /// The sample's points in some slots, which are one to a row.
  virtual Points in_slots(const Tensor& slots) const = 0;
  /// What each twin sees in the slot that it replaces.
  const Points& replacements() const { return replacements_; }

  /// Some slots as each run sees them: the base's points, less any in a twin's own slot, and then its
  /// replacement as many times.
  PointBlocks of_each_run(const Tensor& slots) const;
  /// All n slots: the same, or as the base alone sees them.
  virtual PointBlocks whole_sample(bool of_each_run) const;

  // Where the loss is quadratic in the point, each of these may be its points' mean alone. Its loss is then
  // too low by a constant.

  virtual PointBlocks population() const = 0;
  virtual PointBlocks sample() const { return whole_sample(false); }
  virtual PointBlocks test_set() const { return population(); }

 protected:
  /// Adds a block with each twin's replacement, at this weight.
  PointBlocks with_replacements(PointBlocks blocks, const Expression& weight) const;
  Expression is_twin() const { return -1 < draws_.replaced_slots(); }

  const Draws& draws_;
  const u32 block_;
  Points replacements_;
};

/// For a sample of the rows of a table, which ends with those of any test file. All arguments must outlive
/// it.
std::unique_ptr<Data> pool_data(const Draws& draws, const Array& rows, const std::vector<double>& targets);

/// For points that are `mean` plus variates times `factor`. The loss must be quadratic in the point.
std::unique_ptr<Data> drawn_data(const Draws& draws, batched::Variates::Law law, std::vector<double> mean,
                                 const LinearMap& factor);

}  // namespace twinsgd::training
