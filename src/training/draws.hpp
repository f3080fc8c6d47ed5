// The random choices of one job's replicates, which are the same as every tuned stepper's.
#pragma once

#include "kernels/core/device.hpp"
#include "training/tensor.hpp"

namespace twinsgd::training {

class Draws {
 public:
  Draws(const Job& job, Operations& operations);

  Operations& operations() const { return operations_; }
  const Problem& problem() const { return problem_; }
  /// Of an array with one number for each run, or for each replicate.
  Shape of_runs() const { return of_replicates().with(kRuns, 1 + problem_.twins); }
  Shape of_replicates() const { return {{replicates_, 1, 1, 1}}; }

  /// The slot that each run replaces; -1 for a base.
  Tensor replaced_slots() const { return twins_.slice(kColumns, 0); }
  /// What it sees there: a row of the pool, or the number of a point.
  Tensor replacements() const { return twins_.slice(kColumns, 1); }

  /// The slots of update k, one to a row. Ask for each update in turn, since this notes the twins' hits.
  Tensor batch(u64 k) const;
  /// Each run's weight in its replicate's value, after t updates.
  Tensor shares(u64 t) const;

  Tensor pool_rows_in(const Tensor& slots) const;
  /// How often the sample holds each row of the pool.
  Tensor pool_counts() const;

  /// A row of independent variates for each of the numbered points.
  Tensor variates(batched::Variates::Law law, Purpose purpose, const Tensor& points, u32 columns) const;

 private:
  void draw(batched::Draw::Kind kind, Shape shape, const Tensor& in, const Tensor& out, u64 start = 0,
            u32 count = 0) const;

  Operations& operations_;
  const Problem& problem_;
  const u32 replicates_;
  std::vector<std::shared_ptr<const void>> tables_;
  Sampler sampler_;
  std::shared_ptr<void> records_;
  Tensor twins_;
};

}  // namespace twinsgd::training
