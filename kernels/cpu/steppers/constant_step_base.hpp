// Moves the base of the quadratic under a constant step.
//
// Its coordinates are independent, so updates are put off until many are due, and are then taken one strip
// of coordinates at a time, while that strip of the sample is in a near cache.
#pragma once

#include <utility>

#include "kernels/cpu/ensemble.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

/// A cache line, or half of one if that holds a whole point.
template <class Real>
size_t strip_width(int d) {
  return (d * sizeof(Real) <= kCacheLine / 2 ? kCacheLine / 2 : kCacheLine) / sizeof(Real);
}

template <class Sum>
class ConstantStepBase {
  using Real = typename Sum::Real;
  static constexpr size_t kMostPending = size_t(64) * kBlock;
  static constexpr int kLongestRun = 16;

 public:
  explicit ConstantStepBase(Ensemble<Real>& ensemble)
      : ensemble_(ensemble),
        columns_(ensemble.layout.strips * ensemble.layout.width),
        w_(columns_),
        carry_(columns_),
        gain_(columns_),
        one_minus_decay_((kLongestRun + 1) * columns_),
        offsets_(ensemble.layout.whole ? std::min<u64>(kMostPending, ensemble.problem.steps()) : 0) {
    TWINSGD_EXPECT(ensemble.size == 1 && ensemble.problem.schedule.constant_on(0, ensemble.problem.steps()));
    const Space& space = *ensemble.problem.space;
    const double eta = ensemble.problem.schedule.at(0);
    for (int j = 0; j < space.d; ++j) {
      gain_[j] = Real(space.noise_cholesky.empty() ? eta * space.noise_stddev[j] : eta);
      double forgotten = 0;
      for (int m = 1; m <= kLongestRun; ++m)
        one_minus_decay_[m * columns_ + j] = Real(forgotten += eta * space.curvature[j] * (1 - forgotten));
    }
  }

  void restart() {
    std::copy_n(ensemble_.w.begin(), ensemble_.view.d, w_.begin());
    std::copy_n(ensemble_.w_carry.begin(), ensemble_.view.d, carry_.begin());
  }

  void advance() {
    if (offsets_.empty()) return follow(ensemble_.offsets_of(0), ensemble_.block_draws);
    if (pending_ + ensemble_.block_draws > offsets_.size())
      follow(offsets_.data(), std::exchange(pending_, 0));
    std::copy_n(ensemble_.offsets_of(0), ensemble_.block_draws, &offsets_[pending_]);
    pending_ += ensemble_.block_draws;
  }

  /// Brings Ensemble::w up to date.
  void publish() {
    follow(offsets_.data(), std::exchange(pending_, 0));
    std::copy_n(w_.begin(), ensemble_.view.d, ensemble_.w.begin());
    if (Sum::kCarry) std::copy_n(carry_.begin(), ensemble_.view.d, ensemble_.w_carry.begin());
  }

 private:
  void follow(const u32* offsets, size_t steps) {
    for (size_t strip = 0; steps > 0 && strip < ensemble_.layout.strips; ++strip) {
      if (ensemble_.layout.width * sizeof(Real) == kCacheLine) {
        follow_strip<kCacheLine>(strip, offsets, offsets + steps);
      } else {
        follow_strip<kCacheLine / 2>(strip, offsets, offsets + steps);
      }
    }
  }

  template <size_t Bytes>
  HWY_NOINLINE void follow_strip(size_t strip, const u32* offsets, const u32* end) {
    using V = Pack<Real, Bytes>;
    constexpr int kVectors = Bytes / sizeof(V);
    const size_t column = strip * ensemble_.layout.width;
    const Real* table = ensemble_.table[0] + strip * ensemble_.layout.pitch;
    State<V> state[kVectors];
    TWINSGD_UNROLL
    for (int v = 0; v < kVectors; ++v)
      state[v] = {V::load(&w_[column + v * V::kLanes]), V::load(&carry_[column + v * V::kLanes])};
    take_runs<kLongestRun, std::min(4, 8 / kVectors)>(state, column, table, offsets, end);
    take_runs<kLongestRun / 2, 1>(state, column, table, offsets, end);
    take_runs<1, 1>(state, column, table, offsets, end);
    TWINSGD_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      state[v].value.store(&w_[column + v * V::kLanes]);
      state[v].carry.store(&carry_[column + v * V::kLanes]);
    }
  }

  /// `Length` updates act as one, whose point is a polynomial in 1 - rate. Horner's rule halves their
  /// arithmetic, and `Ways` such runs at once hide its latency. The rounding of 1 - rate touches only those
  /// few points, never the state.
  template <int Length, int Ways, class V, int Vectors>
  HWY_INLINE void take_runs(State<V> (&state)[Vectors], size_t column, const Real* table, const u32*& offsets,
                            const u32* end) const {
    constexpr int kStrands = Ways * Vectors;
    V keep[Vectors];
    TWINSGD_UNROLL
    for (int v = 0; v < Vectors; ++v)
      keep[v] = V(Real(1)) - V::load(&one_minus_decay_[columns_ + column + v * V::kLanes]);
    for (; end - offsets >= Length * Ways; offsets += Length * Ways) {
      V z[kStrands];
      u64 two[Ways] = {};  // Offsets are read in pairs, since loads are what bind.
      TWINSGD_UNROLL
      for (int k = 0; k < Length; ++k) {
        TWINSGD_UNROLL
        for (int s = 0; s < kStrands; ++s) {
          const int way = s / Vectors;
          if (k % 2 == 0) memcpy(&two[way], offsets + way * Length + k, std::min(Length, 2) * sizeof(u32));
          const V point = V::load(table + u32(two[way] >> (k % 2 * 32)) + s % Vectors * V::kLanes);
          z[s] = k == 0 ? point : mul_add(keep[s % Vectors], z[s], point);
        }
      }
      TWINSGD_UNROLL
      for (int s = 0; s < kStrands; ++s) {
        State<V>& w = state[s % Vectors];
        const size_t at = column + s % Vectors * V::kLanes;
        Sum::accept(w,
                    fused_sgd_step(Sum::origin(w), w.value, z[s],
                                   V::load(&one_minus_decay_[Length * columns_ + at]), V::load(&gain_[at])));
      }
    }
  }

  Ensemble<Real>& ensemble_;
  const size_t columns_;
  Buffer<Real> w_, carry_, gain_;
  Buffer<Real> one_minus_decay_;  ///< Row m is 1 - (1 - rate)^m.
  std::vector<u32> offsets_;
  size_t pending_ = 0;
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
