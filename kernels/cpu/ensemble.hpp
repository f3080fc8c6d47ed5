// The state of a few replicates that advance together, and the block of draws that they take next.
#pragma once

#include <numeric>

#include "kernels/cpu/tables.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

/// Draws are prepared in blocks that never cross a multiple of this.
inline constexpr int kBlock = 256;

/// A block may hold a vector for each draw, so long vectors get short blocks.
inline u64 block_length(const Problem& problem) {
  // A run can stop only between blocks.
  if (!problem.method.is_plain_sgd() && size_t(problem.space->d) * problem.twins >= 1 << 22) return 1;
  return problem.space->d > 4096 ? 32 : kBlock;
}

/// A draw, counted within its block, that takes a twin's replaced slot.
struct Hit {
  int step, replicate, twin;
};

/// How a replicate holds the points that its base sees, where there is no pool.
///
/// They are rows, unless the base is moved a strip of coordinates at a time. Each strip is then a table of
/// its own, small enough for a near cache, and a diagonal spread is left for the stepper to apply.
struct TableLayout {
  size_t points = 0;   ///< 0 if the base does not move.
  bool whole = false;  ///< Whether they are the whole sample. Otherwise they are one block's.
  size_t width = 0;    ///< Of a row or a strip.
  size_t strips = 1;
  size_t pitch = 0;  ///< From one strip to the next; 0 for rows.

  bool in_strips() const { return pitch != 0; }
  size_t size() const { return in_strips() ? strips * pitch : points * width; }
};

/// What an ensemble may spend on holding its samples.
inline constexpr size_t kCacheBytes = size_t(24) << 20;

/// `strip` is the width of a strip, or 0 for rows.
template <class Real>
TableLayout layout_of(const Problem& problem, size_t stride, int replicates, size_t strip) {
  TableLayout layout{problem.n, true, strip > 0 ? strip : stride};
  if (!problem.reuses_points() || replicates * stride * problem.n * sizeof(Real) > kCacheBytes) {
    layout.points = std::min(block_length(problem), problem.draws());
    layout.whole = false;
  }
  if (strip > 0) {
    layout.strips = ceil_div<size_t>(problem.space->d, strip);
    layout.pitch = round_up<size_t>(layout.points, 32) * strip;
  }
  return layout;
}

HWY_NOINLINE inline Twin make_twin(const Sampler& sampler, u64 replicate, int t) {
  return sampler.make_twin(replicate, t);
}

struct EnsembleShape {
  int size;  ///< Replicates.
  TableLayout layout;
};

template <class Real>
struct Ensemble {
  /// Room for a block, with a spare entry before it and some after for looking ahead.
  static constexpr int kLead = 1;
  static constexpr int kAhead = 4;
  static constexpr size_t kOffsetStride = kLead + kBlock + kAhead + 3;

  const Problem& problem;
  const Tables<Real>& tables;
  const ProblemView view;
  const size_t stride;
  const int size;
  const int twin_count;
  const TableLayout layout;

  Buffer<Real> w, w_carry;                ///< [replicate][coordinate]
  Buffer<Real> deltas, delta_carry;       ///< [replicate][twin][coordinate]
  std::vector<Twin> twins;                ///< [replicate][twin]
  std::vector<const Real*> twin_samples;  ///< By replicate: what Twin::original and ::replacement index.

  u64 first_draw = 0;  ///< Of the block.
  int block_draws = 0;
  std::vector<const Real*> table;  ///< For each replicate, what its offsets are from.
  std::vector<u32> offsets;        ///< [replicate][step]
  const size_t target_stride;      ///< `size` in whole pairs of vectors.
  Buffer<Real> targets;            ///< [step][replicate], with a pool.
  std::vector<Hit> hits;           ///< In no order.
  std::vector<Hit> unsorted_hits;

  Ensemble(const Problem& source, const Tables<Real>& arrays, const EnsembleShape& shape)
      : problem(source),
        tables(arrays),
        view(make_view(source, [](const auto& vector) { return vector.empty() ? nullptr : vector.data(); })),
        stride(arrays.stride),
        size(shape.size),
        twin_count(source.twins),
        layout(shape.layout),
        w(size * stride),
        w_carry(w.size()),
        deltas(w.size() * twin_count),
        delta_carry(deltas.size()),
        twins(size_t(size) * twin_count),
        twin_samples(size),
        table(size),
        offsets(size * kOffsetStride),
        target_stride(round_up(size, 2 * Pack<Real>::kLanes)),
        targets(source.pool_rows() > 0 ? (kBlock + kAhead) * target_stride : 0, 1) {}

  u32* offsets_of(int r) { return &offsets[r * kOffsetStride + kLead]; }
  const u32* offsets_of(int r) const { return &offsets[r * kOffsetStride + kLead]; }
  Twin& twin(int r, int t) { return twins[size_t(r) * twin_count + t]; }
  size_t delta_at(int r, int t) const { return (size_t(r) * twin_count + t) * stride; }

  /// By counting, since at a small n nearly every step has some.
  void sort_hits() {
    if (hits.size() < 2) return;
    u32 places[kBlock + 1] = {};
    for (const Hit& hit : hits) ++places[hit.step + 1];
    std::partial_sum(places, places + block_draws, places);
    unsorted_hits = hits;
    for (const Hit& hit : unsorted_hits) hits[places[hit.step]++] = hit;
  }

  void restart(u64 first) {
    std::fill(deltas.begin(), deltas.end(), 0);
    std::fill(delta_carry.begin(), delta_carry.end(), 0);
    for (int r = 0; r < size; ++r) {
      for (int j = 0; j < view.d; ++j) {
        w[r * stride + j] = Real(view.start[j]);
        w_carry[r * stride + j] = Real(view.start[j] - w[r * stride + j]);
      }
      for (int t = 0; t < twin_count; ++t) twin(r, t) = make_twin(view.sampler, first + r, t);
    }
  }
};

/// Where a trajectory's values and carries are. Loads and stores leave out a carry that the summation lacks.
template <class Sum>
struct StateArrays {
  using Real = typename Sum::Real;

  Real* value;
  Real* carry;

  template <class V = Pack<Real>>
  HWY_INLINE State<V> load(size_t at) const {
    return {V::load(value + at), Sum::kCarry ? V::load(carry + at) : V(Real(0))};
  }
  template <class V>
  HWY_INLINE void store(size_t at, const State<V>& state) const {
    state.value.store(value + at);
    if constexpr (Sum::kCarry) state.carry.store(carry + at);
  }
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
