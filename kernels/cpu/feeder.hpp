// Draws a batch's samples and index streams, and turns them into blocks of points and hits.
#pragma once

#include <numeric>

#include "kernels/cpu/draws.hpp"
#include "kernels/cpu/points.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

template <class Model, class Real>
class Feeder {
 public:
  explicit Feeder(Batch<Real>& batch)
      : batch_(batch),
        sampler_(batch.view.sampler),
        cached_(Model::kPool ? worth_listing_rows(batch) : batch.layout.whole),
        maker_(batch),
        index_(sampler_.index_key),
        sample_(sampler_.sample_key),
        replacement_(sampler_.replacement_key) {
    if constexpr (Model::kPool) {
      per_replicate_ = cached_ ? sampler_.slots.size + kWordGroup : 0;
      rows_.resize(batch.size * per_replicate_);
      if (batch.problem.asks_of_sample()) counts_.resize(batch.size * batch.tables.pool_stride);
    } else {
      per_replicate_ = batch.layout.size();
      points_.resize(batch.size * per_replicate_);
      special_.resize(batch.size * special_size());
    }
  }

  const u32* counts(int r) const {
    return counts_.empty() ? nullptr : &counts_[r * batch_.tables.pool_stride];
  }

  void restart(u64 first, const Control& control) {
    first_ = first;
    for (int r = 0; r < batch_.size; ++r) {
      if constexpr (Model::kPool) {
        draw_rows(r, control);
      } else {
        draw_points(r, control);
      }
    }
  }

  void prepare(u64 k, int steps) {
    batch_.steps = steps;
    batch_.hits.clear();
    const Schedule& schedule = batch_.view.schedule;
    if (k + steps <= schedule.flat_until) {
      std::fill_n(batch_.etas.begin(), steps, Real(schedule.eta));
    } else {
      for (int i = 0; i < steps; ++i) batch_.etas[i] = schedule.at<Real>(k + i);
    }
    for (int r = 0; r < batch_.size; ++r) {
      u32* slots = slots_ + k % 4;
      if (sampler_.single_pass) {
        std::iota(slots, slots + steps, u32(k));
      } else {
        fill_draws(index_, sampler_.index_stream(first_ + r), k - k % 4, steps + k % 4, sampler_.slots,
                   slots_);
      }
      find_hits(r, k, slots, steps);
      if (Model::kPool || batch_.layout.points > 0) locate_points(r, slots, steps);
    }
  }

 private:
  static bool worth_listing_rows(const Batch<Real>& batch) {
    const size_t n = batch.problem.n;
    return n <= 4 * batch.problem.steps() && batch.size * n * sizeof(u32) <= kCacheBytes;
  }

  size_t special_size() const { return (2 * batch_.twin_count + 1) * batch_.stride; }

  void draw_rows(int r, const Control& control) {
    const Stream stream = sampler_.sample_stream(first_ + r);
    const size_t n = sampler_.slots.size;
    batch_.table[r] = batch_.special[r] = batch_.tables.pool.data();
    if (cached_) {
      u32* rows = &rows_[r * per_replicate_];
      fill_draws(sample_, stream, 0, n, sampler_.rows, rows);
      for (size_t slot = 0; slot < n; ++slot) rows[slot] *= u32(batch_.stride);
    }
    if (counts_.empty()) return;
    u32* counts = &counts_[r * batch_.tables.pool_stride];
    std::fill_n(counts, batch_.tables.pool_stride, 0);
    for (size_t slot = 0; slot < n && !control.stop; slot += kBlock) {
      const size_t size = std::min<size_t>(kBlock, n - slot);
      fill_draws(sample_, stream, slot, size, sampler_.rows, slots_);
      for (size_t i = 0; i < size; ++i) ++counts[slots_[i]];
    }
  }

  void draw_points(int r, const Control& control) {
    const size_t stride = batch_.stride;
    const int twins = batch_.twin_count;
    Real* special = &special_[r * special_size()];
    batch_.special[r] = special;
    Real* table = points_.data() + r * per_replicate_;
    batch_.table[r] = table;
    const Stream stream = sampler_.sample_stream(first_ + r);
    for (int t = 0; t < twins; t += kBlock) {
      const int size = std::min(kBlock, twins - t);
      std::iota(slots_, slots_ + size, t);
      maker_.make_rows(replacement_, sampler_.replacement_stream(first_ + r), slots_, size,
                       special + t * stride);
      for (int i = 0; i < size; ++i) slots_[i] = batch_.twin(r, t + i).slot;
      maker_.make_rows(sample_, stream, slots_, size, special + (twins + t) * stride);
    }
    const size_t n = sampler_.slots.size;
    for (size_t slot = 0; cached_ && slot < n; slot += kBlock) {
      const size_t size = std::min<size_t>(kBlock, n - slot);
      std::iota(slots_, slots_ + size, u32(slot));
      maker_.fill_table(sample_, stream, slots_, size, slot, table);
    }
    if (!batch_.problem.asks_of_sample()) return;
    Real* mean = special + 2 * twins * stride;
    if (cached_) maker_.mean_of_table(table, n, mean);
    if (!cached_) maker_.mean_of_stream(sample_, stream, n, control, mean);
  }

  void find_hits(int r, u64 k, u32* slots, int steps) {
    constexpr int kLanes = hn::MaxLanes(WordTag());
    constexpr int kSpan = 4 * kLanes;
    std::fill_n(slots + steps, kSpan, kNoSlot);
    for (int t = 0; t < batch_.twin_count; ++t) {
      Twin& twin = batch_.twin(r, t);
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
          batch_.hits.push_back({step, r, t});
          twin.mass += sampler_.hit_mass(k + step);
        }
      }
    }
  }

  void locate_points(int r, const u32* slots, int steps) {
    u32* __restrict tape = batch_.tape(r);
    const u32 stride = Model::kPool ? batch_.stride : batch_.layout.width;
    const Stream stream = sampler_.sample_stream(first_ + r);
    if constexpr (Model::kPool) {
      if (cached_) {
        const u32* rows = &rows_[r * per_replicate_];
#pragma GCC unroll 4
        for (int i = 0; i < steps; ++i) tape[i] = rows[slots[i]];
      } else {
        gather_draws(sample_, stream, slots, steps, sampler_.rows, tape);
        for (size_t i = 0; i < round_up<size_t>(steps, kCounters * kInFlight); ++i) tape[i] *= stride;
      }
    } else if (cached_) {
      for (int i = 0; i < steps; ++i) tape[i] = slots[i] * stride;
    } else {
      maker_.fill_table(sample_, stream, slots, steps, 0, &points_[r * per_replicate_]);
      for (int i = 0; i < steps; ++i) tape[i] = i * stride;
    }
  }

  Batch<Real>& batch_;
  const Sampler& sampler_;
  const bool cached_;  ///< Whether each replicate's whole sample is held.
  PointMaker<Model, Real> maker_;
  const Philox index_, sample_, replacement_;
  u64 first_ = 0;
  size_t per_replicate_ = 0;
  alignas(64) u32 slots_[kBlock + 2 * kWordGroup] = {};
  std::vector<u32> rows_, counts_;
  Buffer<Real> points_, special_;
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
