// Draws an ensemble's samples and index streams, and turns them into blocks of points and hits.
#pragma once

#include <numeric>

#include "kernels/cpu/sample_counts.hpp"
#include "kernels/cpu/sample_maker.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

template <class Real>
class BlockSampler {
 public:
  explicit BlockSampler(Ensemble<Real>& ensemble)
      : ensemble_(ensemble),
        sampler_(ensemble.view.sampler),
        pool_(ensemble.problem.pool_rows() > 0),
        cached_(pool_ ? worth_listing_rows(ensemble) : ensemble.layout.whole),
        maker_(ensemble),
        index_(sampler_.index_key),
        sample_(sampler_.sample_key),
        replacement_(sampler_.replacement_key) {
    if (pool_) {
      per_replicate_ = cached_ ? sampler_.shape.slots.size + kWordGroup : 0;
      rows_.resize(ensemble.size * per_replicate_);
    } else {
      per_replicate_ = ensemble.layout.size();
      points_.resize(ensemble.size * per_replicate_);
      twin_samples_.resize(ensemble.size * twin_samples_size());
    }
  }

  void restart(u64 first, int live, JobSignals& signals) {
    first_ = first;
    for (int r = 0; r < ensemble_.size; ++r) {
      if (pool_) {
        draw_rows(r);
      } else {
        draw_points(r, r < live, signals);
      }
    }
  }

  /// Makes draws [k, k + steps) the ensemble's block.
  HWY_NOINLINE void prepare(u64 k, int steps) {
    TWINSGD_EXPECT(steps > 0 && k % kBlock + steps <= kBlock);
    ensemble_.first_draw = k;
    ensemble_.block_draws = steps;
    ensemble_.hits.clear();
    for (int r = 0; r < ensemble_.size; ++r) {
      fill_slots(sampler_.order, index_, sampler_.index_stream(first_ + r), k - k % 4, steps + k % 4, slots_);
      u32* slots = slots_ + k % 4;
      find_hits(r, k, slots, steps);
      if (pool_ || ensemble_.layout.points > 0) locate_points(r, slots, steps);
      if (prefetches_) prefetch_rows(r, steps);
    }
  }

 private:
  static bool worth_listing_rows(const Ensemble<Real>& ensemble) {
    const size_t n = ensemble.problem.n;
    return n <= Reshuffle::kMostInAWord ||
           (n <= 4 * ensemble.problem.draws() && ensemble.size * n * sizeof(u32) <= kCacheBytes);
  }

  /// With no targets to look up, the list of a sample's rows can hold their offsets in the pool.
  bool lists_offsets() const { return cached_ && ensemble_.tables.unit_targets; }

  size_t twin_samples_size() const { return (2 * ensemble_.twin_count + 1) * ensemble_.stride; }

  void draw_rows(int r) {
    ensemble_.table[r] = ensemble_.twin_samples[r] = ensemble_.tables.pool.data();
    if (!cached_) return;
    const u32 n = sampler_.shape.slots.size;
    u32* rows = &rows_[r * per_replicate_];
    fill_rows(sampler_, sample_, first_ + r, 0, n, rows);
    if (!lists_offsets()) return;
    const auto stride = u32(ensemble_.stride);
    for (size_t slot = 0; slot < n; ++slot) rows[slot] *= stride;
  }

  void draw_points(int r, bool live, JobSignals& signals) {
    const size_t stride = ensemble_.stride;
    const int twins = ensemble_.twin_count;
    Real* twin_samples = &twin_samples_[r * twin_samples_size()];
    ensemble_.twin_samples[r] = twin_samples;
    Real* table = points_.data() + r * per_replicate_;
    ensemble_.table[r] = table;
    const Stream stream = sampler_.sample_stream(first_ + r);
    for (int t = 0; t < twins && !signals.stop; t += kBlock) {
      const int size = std::min(kBlock, twins - t);
      std::iota(slots_, slots_ + size, t);
      maker_.make_rows(replacement_, sampler_.replacement_stream(first_ + r), slots_, size,
                       twin_samples + t * stride);
      for (int i = 0; i < size; ++i) slots_[i] = ensemble_.twin(r, t + i).slot;
      maker_.make_rows(sample_, stream, slots_, size, twin_samples + (twins + t) * stride);
    }
    const size_t n = sampler_.shape.slots.size;
    for (size_t slot = 0; cached_ && slot < n; slot += kBlock) {
      const size_t size = std::min<size_t>(kBlock, n - slot);
      std::iota(slots_, slots_ + size, u32(slot));
      maker_.fill_table(sample_, stream, slots_, size, slot, table);
    }
    const Problem& problem = ensemble_.problem;
    if (!live || !problem.asks_of_sample()) return;
    Real* mean = twin_samples + 2 * twins * stride;
    if (cached_) return maker_.mean_of_table(table, n, mean);
    std::vector<u32> drawn(problem.lists_drawn_slots() ? problem.draws() : 0);
    for (size_t k = 0; k < drawn.size(); ++k) drawn[k] = sampler_.slot_at(first_ + r, k);
    maker_.mean_of_stream(sample_, stream, problem, distinct(std::move(drawn)), signals, mean);
  }

  void find_hits(int r, u64 k, u32* slots, int steps) {
    constexpr int kLanes = hn::MaxLanes(WordTag());
    constexpr int kSpan = 4 * kLanes;
    std::fill_n(slots + steps, kSpan, kNoSlot);
    for (int t = 0; t < ensemble_.twin_count; ++t) {
      Twin& twin = ensemble_.twin(r, t);
      const WordVector slot = hn::Set(WordTag(), twin.slot);
      for (int first = 0; first < steps; first += kSpan) {
        auto equal = hn::Eq(slot, hn::LoadU(WordTag(), slots + first));
        TWINSGD_UNROLL
        for (int i = kLanes; i < kSpan; i += kLanes) {
          equal = hn::Or(equal, hn::Eq(slot, hn::LoadU(WordTag(), slots + first + i)));
        }
        if (HWY_LIKELY(hn::AllFalse(WordTag(), equal))) continue;
        u64 found = 0;
        TWINSGD_UNROLL
        for (int i = 0; i < kSpan; i += kLanes) {
          u64 bits = 0;
          hn::StoreMaskBits(WordTag(), hn::Eq(slot, hn::LoadU(WordTag(), slots + first + i)),
                            reinterpret_cast<std::uint8_t*>(&bits));
          found |= bits << i;
        }
        for (; found != 0; found &= found - 1) {
          const int step = first + __builtin_ctzll(found);
          ensemble_.hits.push_back({step, r, t});
          sampler_.record_hit(twin, k + step);
        }
      }
    }
  }

  /// A stepper would wait for each row in turn.
  void prefetch_rows(int r, int steps) const {
    const u32* offsets = ensemble_.offsets_of(r);
    for (int i = 0; i < steps; ++i) __builtin_prefetch(ensemble_.table[r] + offsets[i], 0, 2);
  }

  void locate_points(int r, const u32* slots, int steps) {
    u32* __restrict offsets = ensemble_.offsets_of(r);
    const u32 stride = pool_ ? ensemble_.stride : ensemble_.layout.width;
    const Stream stream = sampler_.sample_stream(first_ + r);
    if (pool_) {
      const u32* rows = rows_.data() + r * per_replicate_;
      if (cached_) {
#pragma GCC unroll 4
        for (int i = 0; i < steps; ++i) offsets[i] = rows[slots[i]];
      } else if (sampler_.split) {
        permute_each(sampler_.pool_order(first_ + r), Sampler::kSplitEpoch, slots, steps, offsets);
      } else {
        gather_draws(sample_, stream, slots, steps, sampler_.rows, offsets);
      }
      if (lists_offsets()) return;
      const Tables<Real>& tables = ensemble_.tables;
      for (int i = 0, count = tables.unit_targets ? 0 : steps; i < count; ++i)
        ensemble_.targets[i * ensemble_.target_stride + r] = tables.targets[offsets[i]];
      for (int i = 0; i < steps; ++i) offsets[i] *= stride;
    } else if (cached_) {
      for (int i = 0; i < steps; ++i) offsets[i] = slots[i] * stride;
    } else {
      maker_.fill_table(sample_, stream, slots, steps, 0, &points_[r * per_replicate_]);
      for (int i = 0; i < steps; ++i) offsets[i] = i * stride;
    }
  }

  Ensemble<Real>& ensemble_;
  const Sampler& sampler_;
  const bool pool_;
  const bool cached_;  ///< Whether each replicate's whole sample is held.
  const bool prefetches_ = TableAllocator<Real>::is_large(ensemble_.tables.pool.size());
  SampleMaker<Real> maker_;
  const Philox index_, sample_, replacement_;
  u64 first_ = 0;
  size_t per_replicate_ = 0;
  alignas(64) u32 slots_[kBlock + 2 * kWordGroup] = {};
  std::vector<u32> rows_;
  Buffer<Real> points_, twin_samples_;
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
