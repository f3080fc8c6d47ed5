// The random choices of some replicates, which are the same as every tuned stepper's.
#pragma once

#include "kernels/core/device.hpp"
#include "training/tensor.hpp"

namespace twinsgd::training {

inline constexpr u32 kMostListedRows = 1 << 14;

class Draws {
 public:
  Draws(const Problem& problem, u64 first, u32 replicates, Operations& operations);

  Operations& operations() const { return operations_; }
  const Problem& problem() const { return problem_; }
  /// Of an array with one number for each run, or for each replicate.
  Shape of_runs() const { return of_replicates().with(kRuns, 1 + problem_.twins); }
  Shape of_replicates() const { return {{replicates_, 1, 1, 1}}; }

  /// The slot that each run replaces; -1 for a base.
  Tensor replaced_slots() const { return twins_.slice(kColumns, 0); }
  /// What it sees there: a row of the pool, or the number of a point.
  Tensor replacements() const { return twins_.slice(kColumns, 1); }
  /// The pool's row that it does not see there; -1 for a base.
  Expression replaced_rows() const { return (-1 < replaced_slots()) * (twins_.slice(kColumns, 2) + 1) - 1; }

  /// The slots of `count` draws from the one numbered `first`, one to a row.
  Tensor slots(u64 first, u32 count) const;
  /// The same for some updates from k. Ask for each update in turn, since this notes the twins'
  /// hits.
  Tensor batches(u64 k, u32 updates = 1) const;
  /// [replicate][run], in the back end's memory.
  const Twin* twins() const { return static_cast<const Twin*>(records_.get()); }
  /// Slots that are independent of those and of each other: `count` of them, from the one numbered `first`.
  Tensor any_slots(u64 first, u32 count) const;
  /// Each run's weight in its replicate's value, after t updates.
  Tensor shares(u64 t) const;

  Tensor pool_rows_in(const Tensor& slots) const;
  /// How often the sample holds each row of the pool.
  Tensor pool_counts() const;

  /// A row of independent variates for each of the numbered points.
  Tensor variates(batched::Variates::Law law, Purpose purpose, const Tensor& points, u32 columns) const;
  /// The same for `count` numbers from `first`.
  Tensor variates(batched::Variates::Law law, Purpose purpose, u64 first, u32 count, u32 columns) const {
    return variates(law, purpose, Tensor::counting(operations_, kRows, count, first), columns);
  }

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
  Tensor sample_rows_;  ///< Of every slot, where listing them pays.
};

}  // namespace twinsgd::training
