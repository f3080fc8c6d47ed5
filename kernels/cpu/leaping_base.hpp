// Moves the base of a linear model under a constant step.
//
// Its coordinates are independent, so updates are put off until many are due, and are then taken one strip
// of coordinates at a time, while that strip of the sample is in a near cache.
#pragma once

#include <utility>

#include "kernels/cpu/batch.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

template <class Model, class Update>
class LeapingBase {
  using Real = typename Update::Real;
  static constexpr size_t kLongestTape = size_t(64) * kBlock;
  static constexpr int kLongestLeap = 16;

 public:
  /// A cache line, or half of one if that holds a whole point.
  static size_t strip_width(int d) {
    return (d * sizeof(Real) <= kCacheLine / 2 ? kCacheLine / 2 : kCacheLine) / sizeof(Real);
  }

  /// The batch has one replicate.
  explicit LeapingBase(Batch<Real>& batch)
      : batch_(batch),
        columns_(batch.layout.strips * batch.layout.width),
        w_(columns_),
        carry_(columns_),
        gain_(columns_),
        lost_((kLongestLeap + 1) * columns_),
        tape_(batch.layout.whole ? std::min<u64>(kLongestTape, batch.problem.steps()) : 0) {
    const Space& space = *batch.problem.space;
    const double eta = batch.problem.schedule.eta;
    for (int j = 0; j < space.d; ++j) {
      gain_[j] = Real(space.colour.empty() ? eta * space.spread[j] : eta);
      double lost = 0;
      for (int m = 1; m <= kLongestLeap; ++m)
        lost_[m * columns_ + j] = Real(lost += eta * space.curvature[j] * (1 - lost));
    }
  }

  void restart() {
    std::copy_n(batch_.w.begin(), batch_.view.d, w_.begin());
    std::copy_n(batch_.w_carry.begin(), batch_.view.d, carry_.begin());
  }

  void advance() {
    if (tape_.empty()) return follow(batch_.tape(0), batch_.steps);
    if (due_ + batch_.steps > tape_.size()) follow(tape_.data(), std::exchange(due_, 0));
    std::copy_n(batch_.tape(0), batch_.steps, &tape_[due_]);
    due_ += batch_.steps;
  }

  /// Brings Batch::w up to date.
  void publish() {
    follow(tape_.data(), std::exchange(due_, 0));
    std::copy_n(w_.begin(), batch_.view.d, batch_.w.begin());
    if (Update::kCarry) std::copy_n(carry_.begin(), batch_.view.d, batch_.w_carry.begin());
  }

 private:
  void follow(const u32* tape, size_t steps) {
    for (size_t strip = 0; steps > 0 && strip < batch_.layout.strips; ++strip) {
      if (batch_.layout.width * sizeof(Real) == kCacheLine) {
        follow_strip<kCacheLine>(strip, tape, tape + steps);
      } else {
        follow_strip<kCacheLine / 2>(strip, tape, tape + steps);
      }
    }
  }

  template <size_t Bytes>
  HWY_NOINLINE void follow_strip(size_t strip, const u32* tape, const u32* end) {
    using V = Pack<Real, Bytes>;
    constexpr int kVectors = Bytes / sizeof(V);
    const size_t column = strip * batch_.layout.width;
    const Real* table = batch_.table[0] + strip * batch_.layout.pitch;
    State<V> state[kVectors];
    TWINSGD_UNROLL
    for (int v = 0; v < kVectors; ++v)
      state[v] = {V::load(&w_[column + v * V::kLanes]), V::load(&carry_[column + v * V::kLanes])};
    take_leaps<kLongestLeap, std::min(4, 8 / kVectors)>(state, column, table, tape, end);
    take_leaps<kLongestLeap / 2, 1>(state, column, table, tape, end);
    take_leaps<1, 1>(state, column, table, tape, end);
    TWINSGD_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      state[v].value.store(&w_[column + v * V::kLanes]);
      state[v].carry.store(&carry_[column + v * V::kLanes]);
    }
  }

  /// `Length` updates act as one, whose point is a polynomial in 1 - rate. Horner's rule halves their
  /// arithmetic, and `Ways` leaps at once hide its latency. The rounding of 1 - rate touches only those few
  /// points, never the state.
  template <int Length, int Ways, class V, int Vectors>
  HWY_INLINE void take_leaps(State<V> (&state)[Vectors], size_t column, const Real* table, const u32*& tape,
                             const u32* end) const {
    constexpr int kStrands = Ways * Vectors;
    const V shape(Real(batch_.view.shape));
    V keep[Vectors];
    TWINSGD_UNROLL
    for (int v = 0; v < Vectors; ++v)
      keep[v] = V(Real(1)) - V::load(&lost_[columns_ + column + v * V::kLanes]);
    for (; end - tape >= Length * Ways; tape += Length * Ways) {
      V z[kStrands];
      u64 two[Ways] = {};  // Offsets are read in pairs, since loads are what bind.
      TWINSGD_UNROLL
      for (int k = 0; k < Length; ++k) {
        TWINSGD_UNROLL
        for (int s = 0; s < kStrands; ++s) {
          const int way = s / Vectors;
          if (k % 2 == 0) memcpy(&two[way], tape + way * Length + k, std::min(Length, 2) * sizeof(u32));
          const V point = V::load(table + u32(two[way] >> (k % 2 * 32)) + s % Vectors * V::kLanes);
          z[s] = k == 0 ? point : mul_add(keep[s % Vectors], z[s], point);
        }
      }
      TWINSGD_UNROLL
      for (int s = 0; s < kStrands; ++s) {
        State<V>& w = state[s % Vectors];
        const size_t at = column + s % Vectors * V::kLanes;
        Update::accept(w, Model::base(Update::origin(w), w.value, z[s],
                                      V::load(&lost_[Length * columns_ + at]), V::load(&gain_[at]), shape));
      }
    }
  }

  Batch<Real>& batch_;
  const size_t columns_;
  Buffer<Real> w_, carry_, gain_;
  Buffer<Real> lost_;  ///< Row m is 1 - (1 - rate)^m.
  std::vector<u32> tape_;
  size_t due_ = 0;
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
