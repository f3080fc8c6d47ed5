// The inner loops of pool_sgd.cpp: one update of each trajectory of an ensemble, whose gains are known.
//
// A base lies across the lanes by coordinate, and so does the twin of an independent pair. With `Shared`, a
// replicate's twins lie one to a lane instead, so the row is a broadcast and their margins need no horizontal
// sum. Each pass over a trajectory also forms its margin on the next row, for link_pass.hpp.
//
// Loads and stores bind that pass, so it can apply two updates and look ahead at two rows.
#pragma once

#include "kernels/cpu/steppers/link_pass.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

/// Plain pointers and sizes, which the compiler need not reload after each store.
template <class Sum>
struct PassState : Gains<typename Sum::Real> {
  using Real = typename Sum::Real;

  const u32* offsets;  ///< In the pool, of the first replicate's row at this update.
  const Real *pool, *rates;
  StateArrays<Sum> bases, deltas;
  Pack<Real>* lane_sums;  ///< [sum][replicate of a group], with each vector's lanes not yet added.
  size_t stride, even_d;
};

inline constexpr int kMostSums = 5;

/// `Vectors` is the length of a row, or 0 if that is known only at run time. A pass takes `Updates` updates,
/// and finds the margins of the next `Ahead`. With `Factored`, the ridge is left to ScaledSteps.
template <class Sum, bool Shared, bool Factored, int Vectors, int Updates, int Ahead>
struct UpdatePass : PassState<Sum> {
  using Real = typename Sum::Real;
  using V = Pack<Real>;
  static constexpr int kLanes = V::kLanes;
  /// Long rows take the widest vectors, even where the links do not.
  using RowPack = std::conditional_t<Vectors == 0 && !Sum::kCarry, Pack<Real, kCacheLine>, V>;

  /// Moves the twins of independent pairs too.
  HWY_NOINLINE HWY_FLATTEN static void move_bases(const PassState<Sum>& state) {
    const UpdatePass pass{state};
    for (int group = 0; group < pass.size; group += kLanes) pass.move_group(group);
  }

  HWY_NOINLINE HWY_FLATTEN static void move_shared_twins(const PassState<Sum>& state) {
    const UpdatePass pass{state};
    for (int r = 0; r < pass.size; ++r) {
      auto [lane, last] = pass.active[r];
      for (; lane + 2 * kLanes <= last; lane += 2 * kLanes) pass.template move_lanes<2>(r, lane);
      if (lane < last) pass.template move_lanes<1>(r, lane);
    }
  }

 private:
  // A pass sums the base's margins, then an independent twin's, then the product of the rows.
  static constexpr int kCrossSum = Shared ? Ahead : 2 * Ahead;
  static constexpr int kSums = kCrossSum + Ahead - 1;

  HWY_INLINE size_t length() const { return Vectors > 0 ? Vectors * kLanes : this->stride; }
  HWY_INLINE const Real* point(int r, int ahead) const {
    return this->pool + this->offsets[r * Ensemble<Real>::kOffsetStride + ahead];
  }

  /// A twin's difference moves as a base does, with the change of the gain for the gain.
  template <class W>
  HWY_INLINE static W move(const StateArrays<Sum>& arrays, size_t at, const W* z, const W& rate,
                           const W* gain) {
    State<W> w = arrays.template load<W>(at);
    TWINSGD_UNROLL
    for (int k = 0; k < Updates; ++k) {
      if constexpr (Factored) {
        Sum::accept(w, mul_add(gain[k], z[k], Sum::origin(w)));
      } else {
        Sum::accept(w, fused_sgd_step(Sum::origin(w), w.value, z[k], rate, gain[k]));
      }
    }
    arrays.store(at, w);
    return w.value;
  }

  /// The second row ahead meets the state after one more update's ridge.
  template <class W>
  HWY_INLINE static W shrunk(int k, const W& z, const W& rate) {
    return k == 0 || Factored ? z : neg_mul_add(rate, z, z);
  }

  struct Row {
    const Real* points[Updates + Ahead];
    size_t at;
    RowPack gain[Updates], change[Updates];
  };

  /// Moves one vector of coordinates, and adds its terms to the sums, or with `First` begins them.
  template <bool First>
  HWY_INLINE void move_vector(const Row& row, size_t j, RowPack (&sums)[kSums]) const {
    const auto add = [&](int sum, const RowPack& a, const RowPack& b) {
      sums[sum] = First ? a * b : mul_add(a, b, sums[sum]);
    };
    RowPack z[Updates + Ahead];
    TWINSGD_UNROLL
    for (int k = 0; k < Updates + Ahead; ++k) z[k] = in_register(RowPack::load(row.points[k] + j));
    const RowPack rate = RowPack::load(this->rates + j);
    if constexpr (Ahead == 2) add(kCrossSum, z[Updates], z[Updates + 1]);
    if constexpr (!Shared) {
      const RowPack delta = move(this->deltas, row.at + j, z, rate, row.change);
      TWINSGD_UNROLL
      for (int k = 0; k < Ahead; ++k) add(Ahead + k, shrunk(k, z[Updates + k], rate), delta);
    }
    const RowPack w = move(this->bases, row.at + j, z, rate, row.gain);
    TWINSGD_UNROLL
    for (int k = 0; k < Ahead; ++k) add(k, shrunk(k, z[Updates + k], rate), w);
  }

  /// Sum i goes to out[i * kLanes].
  HWY_INLINE void move_row(int r, V* out) const {
    Row row;
    row.at = r * length();
    TWINSGD_UNROLL
    for (int k = 0; k < Updates + Ahead; ++k) row.points[k] = point(r, k);
    TWINSGD_UNROLL
    for (int k = 0; k < Updates; ++k) {
      row.gain[k] = RowPack(this->gains[k][r]);
      row.change[k] = !Shared ? RowPack(this->changes[k][r]) : row.gain[k];
    }
    RowPack sums[kSums];
    if constexpr (Vectors > 0) {
      move_vector<true>(row, 0, sums);
      TWINSGD_UNROLL
      for (int v = 1; v < Vectors; ++v) move_vector<false>(row, v * kLanes, sums);
    } else {
      move_long_row(r, row, sums);
    }
    TWINSGD_UNROLL
    for (int i = 0; i < kSums; ++i) out[i * kLanes] = narrowed(sums[i]);
  }

  HWY_INLINE void move_long_row(int r, const Row& row, RowPack (&sums)[kSums]) const {
    // Two sets of sums hide the multiply-add's latency, where one has too few.
    constexpr bool kTwoSets = kSums < kMostSums;
    RowPack others[kSums];
    TWINSGD_UNROLL
    for (int i = 0; i < kSums; ++i) sums[i] = others[i] = RowPack(Real(0));
    const Real* later[2] = {point(r, Updates + Ahead), point(r, Updates + Ahead + 1)};
    size_t j = 0;
    for (; j + 2 * RowPack::kLanes <= length(); j += 2 * RowPack::kLanes) {
      TWINSGD_UNROLL
      for (size_t at = 0; at < 2 * RowPack::kLanes; at += kCacheLine / sizeof(Real)) {
        TWINSGD_UNROLL
        for (int k = 0; k < Ahead; ++k) __builtin_prefetch(later[k] + j + at, 0, 2);
      }
      move_vector<false>(row, j, sums);
      move_vector<false>(row, j + RowPack::kLanes, kTwoSets ? others : sums);
    }
    if (j < length()) move_vector<false>(row, j, sums);
    TWINSGD_UNROLL
    for (int i = 0; i < (kTwoSets ? kSums : 0); ++i) sums[i] = sums[i] + others[i];
  }

  /// A group is as many replicates as a vector has lanes, so that one vector holds their totals.
  HWY_INLINE void move_group(int group) const {
    const int count = std::min(this->size - group, kLanes);
    if (Vectors > 0 && count == kLanes) {
      V held[kSums * kLanes];
      TWINSGD_UNROLL
      for (int r = 0; r < kLanes; ++r) move_row(group + r, held + r);
      return keep_totals(group, held);
    }
#pragma GCC unroll 1
    for (int r = 0; r < count; ++r) move_row(group + r, this->lane_sums + r);
    keep_totals(group, this->lane_sums);
  }

  HWY_INLINE void keep_totals(int group, const V* sums) const {
    TWINSGD_UNROLL
    for (int k = 0; k < Ahead; ++k) {
      totals(sums + k * kLanes).store(this->gains[k] + group);
      if constexpr (!Shared) totals(sums + (Ahead + k) * kLanes).store(this->changes[k] + group);
    }
    if constexpr (Ahead == 2) totals(sums + kCrossSum * kLanes).store(this->crosses + group);
  }

  /// `Count` vectors of replicate r's twins, from `lane`. Odd coordinates have sums of their own, where there
  /// would be too few to hide the multiply-add's latency.
  template <int Count>
  HWY_INLINE void move_lanes(int r, int lane) const {
    const Real* points[Updates + Ahead];
    TWINSGD_UNROLL
    for (int k = 0; k < Updates + Ahead; ++k) points[k] = point(r, k);
    const size_t own = r * this->width + lane;
    V change[Count][Updates];
    V shift[2][Count][Ahead];
    TWINSGD_UNROLL
    for (int v = 0; v < Count; ++v) {
      TWINSGD_UNROLL
      for (int k = 0; k < Updates; ++k) change[v][k] = V::load(this->changes[k] + own + v * kLanes);
      TWINSGD_UNROLL
      for (int k = 0; k < Ahead; ++k) shift[0][v][k] = shift[1][v][k] = V(Real(0));
    }
    size_t at = r * this->even_d * this->width + lane;
    for (size_t pair = 0; pair < this->even_d; pair += 2) {
      TWINSGD_UNROLL
      for (size_t odd = 0; odd < 2; ++odd, at += this->width) {
        const size_t j = pair + odd;
        V z[Updates + Ahead];
        TWINSGD_UNROLL
        for (int k = 0; k < Updates + Ahead; ++k) z[k] = V(points[k][j]);
        const V rate(this->rates[j]);
        TWINSGD_UNROLL
        for (int v = 0; v < Count; ++v) {
          const V delta = move(this->deltas, at + v * kLanes, z, rate, change[v]);
          V(&sums)[Ahead] = shift[Count * Ahead < 4 ? odd : 0][v];
          TWINSGD_UNROLL
          for (int k = 0; k < Ahead; ++k) sums[k] = mul_add(shrunk(k, z[Updates + k], rate), delta, sums[k]);
        }
      }
    }
    TWINSGD_UNROLL
    for (int v = 0; v < Count; ++v) {
      TWINSGD_UNROLL
      for (int k = 0; k < Ahead; ++k)
        (shift[0][v][k] + shift[1][v][k]).store(this->changes[k] + own + v * kLanes);
    }
  }
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
