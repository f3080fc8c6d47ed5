// Counts the pool's rows that each replicate misclassifies at a checkpoint.
#pragma once

#include "kernels/core/measure.hpp"
#include "kernels/cpu/sample_counts.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

template <class Real>
class TestErrors {
 public:
  TestErrors(const Ensemble<Real>& ensemble, SampleCounts& counts)
      : ensemble_(ensemble), counts_(counts), margins_(ensemble.size * kPoolTile), tallies_(ensemble.size) {
    // So each row is held times its class.
    TWINSGD_EXPECT(ensemble.tables.unit_targets);
  }

  /// `values` are the first replicate's cells at this checkpoint.
  HWY_NOINLINE void measure(int live, double* values) {
    const size_t rows = ensemble_.problem.pool_rows();
    const size_t stride = ensemble_.stride;
    for (int r = 0; r < live; ++r) {
      const Real* w = &ensemble_.w[r * stride];
      tallies_[r] = {std::sqrt(dot(w, w, stride)), 0};
    }
    for (size_t first = 0; first < rows; first += kPoolTile) {
      const size_t count = std::min(kPoolTile, rows - first);
      ensemble_.tables.pool_columns.multiply(ensemble_.w.data(), stride, live, margins_.data(), kPoolTile,
                                             round_up<size_t>(count, 2 * Pack<Real>::kLanes), first);
      for (int r = 0; r < live; ++r) tallies_[r].halves += count_tile(r, first, count);
    }
    for (int r = 0; r < live; ++r) {
      values[r * ensemble_.problem.cells() + ensemble_.view.column[kTestError]] =
          test_error(ensemble_.view, double(tallies_[r].halves), tallies_[r].length);
    }
  }

 private:
  struct Tally {
    Real length;
    u64 halves;
  };

  u32 count_tile(int r, size_t first, size_t count) {
    static constexpr u32 kNone[kPoolTile] = {};
    const u32* trained_on = ensemble_.problem.split ? counts_.tile(r, first, count) : kNone;
    const Real* margins = &margins_[r * kPoolTile];
    const Real* row_lengths = &ensemble_.tables.row_lengths[first];
    const Real tie = kTieWidth<Real> * tallies_[r].length;
    u32 halves = 0;
    for (size_t i = 0; i < count; ++i)
      halves += half_mistakes(margins[i], tie * row_lengths[i]) & (trained_on[i] - 1);
    return halves;
  }

  const Ensemble<Real>& ensemble_;
  SampleCounts& counts_;
  Buffer<Real> margins_;
  std::vector<Tally> tallies_;
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
