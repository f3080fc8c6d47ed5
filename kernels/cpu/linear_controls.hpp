// Follows an ensemble's blocks in the model of kernels/core/linear_control.hpp.
#pragma once

#include "kernels/cpu/ensemble.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

HWY_NOINLINE inline void measure_control_alone(const ProblemView& view, const Twin* twins, float* state,
                                               int checkpoint, double* corrections) {
  measure_control(SoloTeam(), view, twins, state, checkpoint, corrections);
}

/// Adds gain times the sum of some rows of noise to `base`. A row's number is its offset times `per_offset`.
HWY_NOINLINE inline void add_noise(const float* noise, int width, const u32* offsets, int count,
                                   double per_offset, int parts, const float* gain, float* base) {
  using V = Pack<float>;
  constexpr int kStrip = 16;
  constexpr int kVectors = kStrip / V::kLanes;
  const float* rows[kBlock];
  for (int i = 0; i < count; ++i)
    rows[i] = noise + size_t(int(offsets[i] * per_offset + 0.5)) * width;  // NOLINT(*-incorrect-roundings)
  for (int first = 0; first < width; first += kStrip) {
    V sums[kVectors];
    for (V& sum : sums) sum = V(0.0F);
    for (int i = 0; i < count; ++i) {
      TWINSGD_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[v] = sums[v] + V::load(rows[i] + first + v * V::kLanes);
    }
    for (int part = 0; part < parts; ++part) {
      for (int v = 0, j = part * width + first; v < kVectors; ++v, j += V::kLanes)
        (V::load(base + j) + V::load(gain + j) * sums[v]).store(base + j);
    }
  }
}

template <class Real>
class LinearControls {
 public:
  explicit LinearControls(const Ensemble<Real>& ensemble)
      : ensemble_(ensemble),
        control_(ensemble.view.linear),
        width_(control_width(ensemble.view.d)),
        row_(control_.parts * width_),
        pitch_(size_t(kControlTwins + ensemble.twin_count) * row_),
        state_(ensemble.size * pitch_) {}

  void restart() {
    std::fill(state_.begin(), state_.end(), 0);
    piece_ = 0;
  }

  HWY_NOINLINE void advance() {
    for (int step = 0, end = 0; step < ensemble_.block_draws; step = end) {
      if (ensemble_.first_draw + step == control_.ends[piece_]) {
        ++piece_;
        for (int r = 0; r < ensemble_.size; ++r)
          decay_control(SoloTeam(), control_, u32(piece_), width_, ensemble_.twin_count, &state_[r * pitch_]);
      }
      end = int(std::min<u64>(ensemble_.block_draws, control_.ends[piece_] - ensemble_.first_draw));
      const float* gain = control_.gains + piece_ * row_;
      for (const Hit& hit : ensemble_.hits) {
        if (hit.step < step || hit.step >= end) continue;
        float* hits = &state_[hit.replicate * pitch_ + size_t(kControlTwins + hit.twin) * row_];
        SoloTeam().each(row_, [=](int j) { hits[j] += gain[j]; });
      }
      for (int r = 0; r < ensemble_.size && ensemble_.view.column[kExcessRisk] >= 0; ++r) {
        add_noise(control_.noise, width_, ensemble_.offsets_of(r) + step, end - step,
                  1.0 / double(ensemble_.stride), control_.parts, gain,
                  &state_[r * pitch_ + size_t(kControlBase) * row_]);
      }
    }
  }

  /// `corrections` has a row of cells for each live replicate.
  void measure(int live, int checkpoint, double* corrections) {
    for (int r = 0; r < live; ++r) {
      measure_control_alone(ensemble_.view, ensemble_.twins.data() + r * ensemble_.twin_count,
                            &state_[r * pitch_], checkpoint, corrections + r * ensemble_.problem.cells());
    }
  }

 private:
  const Ensemble<Real>& ensemble_;
  const ControlView& control_;
  const int width_, row_;
  const size_t pitch_;
  Buffer<float> state_;
  size_t piece_ = 0;
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
