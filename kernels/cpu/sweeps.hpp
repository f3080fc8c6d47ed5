// The inner loops of the stepper: one update of each trajectory of a batch.
//
// A base lies across the lanes by coordinate, and so does the twin of an independent pair. With
// `Shared`, a replicate's twins lie one to a lane instead, so the row is a broadcast and their margins
// need no horizontal sum. Each pass over a trajectory also forms its margin on the next row, and the
// links are then taken together, a vector of replicates at a time.
//
// Loads and stores bind that pass, so with a pool it can apply two updates and look at two rows. The second
// margin then lacks the first row's step, which is its gain times the product of the two rows.
#pragma once

#include "kernels/cpu/batch.hpp"
#include "kernels/cpu/twice.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

/// The lanes of a replicate that hold a twin that has been hit. The rest are zero, and are skipped.
struct Awake {
  int first, last;
};

/// Plain pointers and sizes, which the compiler need not reload after each store.
template <class Update>
struct SweepState {
  using Real = typename Update::Real;

  const u32* tape;
  const Real* const* table;
  const Real *pool, *rates;
  const Awake* awake;
  Trajectory<Update> bases, deltas;
  /// For the first row ahead and for the second. `gains` are by replicate, and `changes` then by twin. Both
  /// hold margins until the links are taken.
  Real *gains[2], *changes[2], *links[2];
  Real* crosses;      ///< The product of the two rows ahead.
  Pack<Real>* parts;  ///< Room for kMostSums vectors of vectors, not yet summed.
  size_t stride, width, depth, spacing;
  int size;
  Real eta, shape;
};

inline constexpr int kMostSums = 5;

/// `Vectors` is the length of a row, or 0 if that is known only at run time. A pass takes `Apply` updates,
/// whose gains are known, and finds the gains of the next `Look`.
template <class Model, class Update, bool Shared, bool Factored, int Vectors, int Apply, int Look>
struct Sweep : SweepState<Update> {
  using Real = typename Update::Real;
  using V = Pack<Real>;
  static constexpr int kLanes = V::kLanes;
  /// Long rows take the widest vectors, even where the links do not.
  using R = std::conditional_t<Vectors == 0 && !Update::kCarry, Pack<Real, kCacheLine>, V>;

  /// `scale` and `reach` start at the first update that is looked at.
  HWY_INLINE void pass(const Real* scale, const Real* reach) const {
    // Without a pool the twins read the base, so they go first. With one, the base's link is under
    // way while they move.
    if constexpr (Shared && !Model::kPool) move_twins();
    for (int group = 0; group < this->size; group += kLanes) move_group(group);
    if constexpr (Model::kPool) {
      TWINSGD_UNROLL
      for (int k = 0; k < Look; ++k) link_all_bases(k, scale[k], reach[k]);
      if constexpr (Shared) {
        move_twins();
        TWINSGD_UNROLL
        for (int k = 0; k < Look; ++k) link_twins(k, scale[k], reach[k]);
      }
    }
  }

 private:
  // A pass sums the base's margins, then an independent twin's, then the product of the rows.
  static constexpr int kMargins = Shared ? Look : 2 * Look;
  static constexpr int kSums = kMargins + Look - 1;

  HWY_INLINE size_t length() const { return Vectors > 0 ? Vectors * kLanes : this->stride; }
  HWY_INLINE const Real* point(int r, int ahead) const {
    return (Model::kPool ? this->pool : this->table[r]) + this->tape[r * Batch<Real>::kTapeStride + ahead];
  }

  HWY_INLINE R move_base(size_t at, const R* z, const R& rate, const R* gain) const {
    State<R> w = this->bases.template load<R>(at);
    TWINSGD_UNROLL
    for (int k = 0; k < Apply; ++k) {
      if constexpr (Factored) {
        Update::accept(w, Model::push(Update::origin(w), z[k], gain[k]));
      } else {
        Update::accept(w, Model::base(Update::origin(w), w.value, z[k], rate, gain[k], R(this->shape)));
      }
    }
    this->bases.store(at, w);
    return w.value;
  }

  template <class W>
  HWY_INLINE W move_twin(size_t at, const W& w, const W* z, const W& rate, const W* change) const {
    State<W> delta = this->deltas.template load<W>(at);
    TWINSGD_UNROLL
    for (int k = 0; k < Apply; ++k) {
      if constexpr (Factored) {
        Update::accept(delta, Model::push(Update::origin(delta), z[k], change[k]));
      } else {
        Update::accept(
            delta, Model::twin(Update::origin(delta), w, delta.value, z[k], rate, change[k], W(this->shape)));
      }
    }
    this->deltas.store(at, delta);
    return delta.value;
  }

  /// The second row ahead meets the state after one more update's ridge.
  template <class W>
  HWY_INLINE static W shrunk(int k, const W& z, const W& rate) {
    return k == 0 || Factored ? z : neg_mul_add(rate, z, z);
  }

  struct Row {
    const Real* points[Apply + Look];
    size_t at;
    R gain[Apply], change[Apply];
  };

  template <bool First>
  HWY_INLINE void move_vector(const Row& row, size_t j, R (&sums)[kSums]) const {
    const auto add = [&](int sum, const R& a, const R& b) {
      sums[sum] = First ? a * b : mul_add(a, b, sums[sum]);
    };
    R z[Apply + Look];
    TWINSGD_UNROLL
    for (int k = 0; k < Apply + Look; ++k) z[k] = in_register(R::load(row.points[k] + j));
    const R rate = R::load(this->rates + j);
    if constexpr (Look == 2) add(kMargins, z[Apply], z[Apply + 1]);
    if constexpr (!Shared) {
      const R delta = move_twin(row.at + j, R::load(this->bases.value + row.at + j), z, rate, row.change);
      TWINSGD_UNROLL
      for (int k = 0; k < Look; ++k) add(Look + k, shrunk(k, z[Apply + k], rate), delta);
    }
    const R w = move_base(row.at + j, z, rate, row.gain);
    TWINSGD_UNROLL
    for (int k = 0; k < Look; ++k) add(k, shrunk(k, z[Apply + k], rate), w);
  }

  /// Sum i goes to out[i * kLanes].
  HWY_INLINE void move_row(int r, V* out) const {
    Row row;
    row.at = r * length();
    TWINSGD_UNROLL
    for (int k = 0; k < Apply + Look; ++k) row.points[k] = point(r, k);
    TWINSGD_UNROLL
    for (int k = 0; k < Apply; ++k) {
      row.gain[k] = R(Model::kPool ? this->gains[k][r] : this->eta);
      row.change[k] = Model::kPool && !Shared ? R(this->changes[k][r]) : row.gain[k];
    }
    R sums[kSums];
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

  HWY_INLINE void move_long_row(int r, const Row& row, R (&sums)[kSums]) const {
    // Two sets of sums hide the multiply-add's latency, where one has too few.
    constexpr bool kTwoSets = kSums < kMostSums;
    R others[kSums];
    TWINSGD_UNROLL
    for (int i = 0; i < kSums; ++i) sums[i] = others[i] = R(Real(0));
    const Real* later[2] = {point(r, Apply + Look), point(r, Apply + Look + 1)};
    size_t j = 0;
    for (; j + 2 * R::kLanes <= length(); j += 2 * R::kLanes) {
      TWINSGD_UNROLL
      for (size_t at = 0; at < 2 * R::kLanes; at += kCacheLine / sizeof(Real)) {
        TWINSGD_UNROLL
        for (int k = 0; k < Look; ++k) __builtin_prefetch(later[k] + j + at, 0, 2);
      }
      move_vector<false>(row, j, sums);
      move_vector<false>(row, j + R::kLanes, kTwoSets ? others : sums);
    }
    if (j < length()) move_vector<false>(row, j, sums);
    TWINSGD_UNROLL
    for (int i = 0; i < (kTwoSets ? kSums : 0); ++i) sums[i] = sums[i] + others[i];
  }

  HWY_INLINE void move_group(int group) const {
    const int count = std::min(this->size - group, kLanes);
    if (Vectors > 0 && count == kLanes) {
      V held[kSums * kLanes];
      TWINSGD_UNROLL
      for (int r = 0; r < kLanes; ++r) move_row(group + r, held + r);
      return keep_totals(group, held);
    }
#pragma GCC unroll 1
    for (int r = 0; r < count; ++r) move_row(group + r, this->parts + r);
    keep_totals(group, this->parts);
  }

  HWY_INLINE void keep_totals(int group, const V* sums) const {
    TWINSGD_UNROLL
    for (int k = 0; k < (Model::kPool ? Look : 0); ++k) {
      totals(sums + k * kLanes).store(this->gains[k] + group);
      if constexpr (!Shared) totals(sums + (Look + k) * kLanes).store(this->changes[k] + group);
    }
    if constexpr (Look == 2) totals(sums + kMargins * kLanes).store(this->crosses + group);
  }

  /// On row k ahead, from what `held` has at `at` for each of the two rows.
  template <class W>
  HWY_INLINE static W true_margins(int k, Real* const (&held)[2], size_t at, const W& cross, Real scale) {
    const W margin =
        k == 0 ? W::load(held[0] + at) : mul_add(cross, W::load(held[0] + at), W::load(held[1] + at));
    return Factored ? W(scale) * margin : margin;
  }

  template <class W>
  HWY_INLINE void link_bases(int k, int r, Real scale, Real reach) const {
    const W cross = W::load(this->crosses + r);
    const auto link = Model::link(true_margins(k, this->gains, r, cross, scale));
    (W(reach) * link.weight).store(this->gains[k] + r);
    if constexpr (Shared) {
      link.margin.store(this->links[k] + r);
      link.weight.store(this->links[k] + this->spacing + r);
      link.complement.store(this->links[k] + 2 * this->spacing + r);
    } else {
      (W(reach) * Model::link_change(link, true_margins(k, this->changes, r, cross, scale)))
          .store(this->changes[k] + r);
    }
  }

  HWY_INLINE void link_all_bases(int k, Real scale, Real reach) const {
    int r = 0;
    for (; r + kLanes < this->size; r += 2 * kLanes) link_bases<Twice<V>>(k, r, scale, reach);
    if (r < this->size) link_bases<V>(k, r, scale, reach);
  }

  HWY_INLINE void move_twins() const {
    for (int r = 0; r < this->size; ++r) {
      auto [lane, last] = this->awake[r];
      for (; lane + 2 * kLanes <= last; lane += 2 * kLanes) move_lanes<2>(r, lane);
      if (lane < last) move_lanes<1>(r, lane);
    }
  }

  template <int Count>
  HWY_INLINE void move_lanes(int r, int lane) const {
    const Real* points[Apply + Look];
    TWINSGD_UNROLL
    for (int k = 0; k < Apply + Look; ++k) points[k] = point(r, k);
    const size_t own = r * this->width + lane;
    V change[Count][Apply];
    V shift[2][Count][Look];
    TWINSGD_UNROLL
    for (int v = 0; v < Count; ++v) {
      TWINSGD_UNROLL
      for (int k = 0; k < Apply; ++k)
        change[v][k] = Model::kPool ? V::load(this->changes[k] + own + v * kLanes) : V(this->eta);
      TWINSGD_UNROLL
      for (int k = 0; k < Look; ++k) shift[0][v][k] = shift[1][v][k] = V(Real(0));
    }
    size_t at = r * this->depth * this->width + lane;
    for (size_t pair = 0; pair < this->depth; pair += 2) {
      TWINSGD_UNROLL
      for (size_t odd = 0; odd < 2; ++odd, at += this->width) {
        const size_t j = pair + odd;
        V z[Apply + Look];
        TWINSGD_UNROLL
        for (int k = 0; k < Apply + Look; ++k) z[k] = V(points[k][j]);
        const V rate(this->rates[j]);
        const V base(this->bases.value[r * length() + j]);
        TWINSGD_UNROLL
        for (int v = 0; v < Count; ++v) {
          const V delta = move_twin(at + v * kLanes, base, z, rate, change[v]);
          V(&sums)[Look] = shift[Count * Look < 4 ? odd : 0][v];
          TWINSGD_UNROLL
          for (int k = 0; k < Look; ++k) sums[k] = mul_add(shrunk(k, z[Apply + k], rate), delta, sums[k]);
        }
      }
    }
    TWINSGD_UNROLL
    for (int v = 0; v < (Model::kPool ? Count : 0); ++v) {
      TWINSGD_UNROLL
      for (int k = 0; k < Look; ++k)
        (shift[0][v][k] + shift[1][v][k]).store(this->changes[k] + own + v * kLanes);
    }
  }

  template <class W>
  HWY_INLINE void link_lanes(int k, int r, int lane, Real scale, Real reach) const {
    const Real* at = this->links[k] + r;
    const typename Model::template Link<W> link{W(at[0]), W(at[this->spacing]), W(at[2 * this->spacing])};
    const size_t own = r * this->width + lane;
    (W(reach) * Model::link_change(link, true_margins(k, this->changes, own, W(this->crosses[r]), scale)))
        .store(this->changes[k] + own);
  }

  HWY_INLINE void link_twins(int k, Real scale, Real reach) const {
    for (int r = 0; r < this->size; ++r) {
      auto [lane, last] = this->awake[r];
      for (; lane + 2 * kLanes <= last; lane += 2 * kLanes) link_lanes<Twice<V>>(k, r, lane, scale, reach);
      if (lane < last) link_lanes<V>(k, r, lane, scale, reach);
    }
  }
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
