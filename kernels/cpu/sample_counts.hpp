// How often each replicate's sample holds each row of the pool.
#pragma once

#include "kernels/cpu/ensemble.hpp"
#include "kernels/cpu/random/slots.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

/// Rows of the pool that a checkpoint measures together.
inline constexpr size_t kPoolTile = 256;

/// The pool's rows in a run of slots. `count` may be rounded up as by fill_draws().
inline void fill_rows(const Sampler& sampler, const Philox& philox, u64 replicate, u32 first, u32 count,
                      u32* out) {
  if (sampler.split)
    return permute_run(sampler.pool_order(replicate), Sampler::kSplitEpoch, first, count, out);
  fill_draws(philox, sampler.sample_stream(replicate), first, count, sampler.rows, out);
}

class SampleCounts {
 public:
  SampleCounts(const Problem& problem, const Sampler& sampler, int replicates, size_t pool_stride)
      : sampler_(sampler),
        philox_(sampler.sample_key),
        stride_(problem.counts_rows() ? pool_stride : 0),
        is_long_(problem.sample_work() > 0),
        counts_(replicates * stride_) {}

  HWY_NOINLINE void restart(u64 first, int live, JobSignals& signals) {
    first_ = first;
    std::fill(counts_.begin(), counts_.end(), 0);
    const u32 n = sampler_.shape.slots.size;
    for (int r = 0; r < live && stride_ > 0; ++r) {
      for (u32 slot = 0; slot < n && !signals.stop; slot += kPoolTile) {
        const u32 size = std::min<u32>(kPoolTile, n - slot);
        fill_rows(sampler_, philox_, first + r, slot, size, scratch_);
        for (u32 i = 0; i < size; ++i) ++counts_[r * stride_ + scratch_[i]];
        if (is_long_) signals.pair_steps += size;
      }
    }
  }

  RowCounts of(int r) const { return {stride_ > 0 ? &counts_[r * stride_] : nullptr, first_ + r}; }

  /// Padded with zeros to whole vectors, and valid until the next call.
  HWY_NOINLINE const u32* tile(int r, size_t first, size_t count) {
    if (stride_ > 0) return &counts_[r * stride_ + first];
    permute_run<true>(sampler_.pool_order(first_ + r), Sampler::kSplitEpoch, u32(first), u32(count),
                      scratch_);
    const u32 n = sampler_.shape.slots.size;
    for (size_t i = 0; i < kPoolTile; ++i) scratch_[i] = i < count && scratch_[i] < n ? 1 : 0;
    return scratch_;
  }

 private:
  const Sampler& sampler_;
  const Philox philox_;
  const size_t stride_;  ///< 0 if the counts are not held.
  const bool is_long_;
  std::vector<u32> counts_;
  u64 first_ = 0;
  alignas(64) u32 scratch_[kPoolTile + 2 * kWordGroup] = {};
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
