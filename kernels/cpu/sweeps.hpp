// The inner loops of the stepper: one update of each trajectory of a batch.
//
// A base lies across the lanes by coordinate, and so does the twin of an independent pair. With
// `Shared`, a replicate's twins lie one to a lane instead, so the row is a broadcast and their margins
// need no horizontal sum. Each pass over a trajectory also forms its margin on the next row, and the
// links are then taken together, a vector of replicates at a time.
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
  /// For each replicate, then each twin. `gains` and `changes` hold margins until the links are taken.
  Real *gains, *changes, *links;
  Pack<Real>* parts;  ///< Room for two vectors of vectors, not yet summed.
  size_t stride, width, depth, spacing;
  int size;
  Real eta, shape;
};

/// `Vectors` is the length of a row, or 0 if that is known only at run time.
template <class Model, class Update, bool Shared, bool Factored, int Vectors>
struct Sweep : SweepState<Update> {
  using Real = typename Update::Real;
  using V = Pack<Real>;
  static constexpr int kLanes = V::kLanes;

  /// `scale` and `reach` are those of the next update.
  HWY_INLINE void step(Real scale, Real reach) const {
    // Without a pool the twins read the base, so they go first. With one, the base's link is under
    // way while they move.
    if constexpr (Shared && !Model::kPool) move_twins();
    for (int group = 0; group < this->size; group += kLanes) move_group(group);
    if constexpr (Model::kPool) {
      int r = 0;
      for (; r + kLanes < this->size; r += 2 * kLanes) link_bases<Twice<V>>(r, scale, reach);
      if (r < this->size) link_bases<V>(r, scale, reach);
      if constexpr (Shared) {
        move_twins();
        link_twins(scale, reach);
      }
    }
  }

 private:
  HWY_INLINE size_t length() const { return Vectors > 0 ? Vectors * kLanes : this->stride; }
  HWY_INLINE const Real* point(int r, int ahead) const {
    return (Model::kPool ? this->pool : this->table[r]) + this->tape[r * Batch<Real>::kTapeStride + ahead];
  }

  HWY_INLINE V move_base(size_t at, const V& z, const V& rate, const V& gain) const {
    State<V> w = this->bases.load(at);
    if constexpr (Factored) {
      Update::accept(w, Model::push(Update::origin(w), z, gain));
    } else {
      Update::accept(w, Model::base(Update::origin(w), w.value, z, rate, gain, V(this->shape)));
    }
    this->bases.store(at, w);
    return w.value;
  }

  HWY_INLINE V move_twin(size_t at, const V& w, const V& z, const V& rate, const V& change) const {
    State<V> delta = this->deltas.load(at);
    if constexpr (Factored) {
      Update::accept(delta, Model::push(Update::origin(delta), z, change));
    } else {
      Update::accept(delta,
                     Model::twin(Update::origin(delta), w, delta.value, z, rate, change, V(this->shape)));
    }
    this->deltas.store(at, delta);
    return delta.value;
  }

  struct Row {
    const Real *z, *next;
    size_t at;
    V gain, change;
  };

  template <bool First>
  HWY_INLINE void move_vector(const Row& row, size_t j, V& margin, V& shift) const {
    const V z = V::load(row.z + j);
    const V rate = V::load(this->rates + j);
    const V ahead = V::load(row.next + j);
    if constexpr (!Shared) {
      const V delta = move_twin(row.at + j, V::load(this->bases.value + row.at + j), z, rate, row.change);
      shift = First ? ahead * delta : mul_add(ahead, delta, shift);
    }
    const V w = move_base(row.at + j, z, rate, row.gain);
    margin = First ? ahead * w : mul_add(ahead, w, margin);
  }

  HWY_INLINE void move_row(int r, V& margin, V& shift) const {
    const V gain(Model::kPool ? this->gains[r] : this->eta);
    const Row row{point(r, 0), point(r, 1), r * length(), gain,
                  Model::kPool && !Shared ? V(this->changes[r]) : gain};

    if constexpr (Vectors > 0) {
      move_vector<true>(row, 0, margin, shift);
      TWINSGD_UNROLL
      for (int v = 1; v < Vectors; ++v) move_vector<false>(row, v * kLanes, margin, shift);
    } else {
      V margins[2] = {V(Real(0)), V(Real(0))};
      V shifts[2] = {V(Real(0)), V(Real(0))};
      const Real* later = point(r, 2);
      size_t j = 0;
      for (; j + 2 * kLanes <= length(); j += 2 * kLanes) {
        __builtin_prefetch(later + j, 0, 2);
        move_vector<false>(row, j, margins[0], shifts[0]);
        move_vector<false>(row, j + kLanes, margins[1], shifts[1]);
      }
      if (j < length()) move_vector<false>(row, j, margins[0], shifts[0]);
      margin = margins[0] + margins[1];
      shift = shifts[0] + shifts[1];
    }
  }

  HWY_INLINE void move_group(int group) const {
    const int count = std::min(this->size - group, kLanes);
    if (Vectors > 0 && count == kLanes) {
      V margins[kLanes];
      V shifts[kLanes];
      TWINSGD_UNROLL
      for (int r = 0; r < kLanes; ++r) move_row(group + r, margins[r], shifts[r]);
      return keep_totals(group, margins, shifts);
    }
#pragma GCC unroll 1
    for (int r = 0; r < count; ++r) move_row(group + r, this->parts[r], this->parts[kLanes + r]);
    keep_totals(group, this->parts, this->parts + kLanes);
  }

  HWY_INLINE void keep_totals(int group, const V* margins, const V* shifts) const {
    if constexpr (Model::kPool) totals(margins).store(this->gains + group);
    if constexpr (Model::kPool && !Shared) totals(shifts).store(this->changes + group);
  }

  template <class W>
  HWY_INLINE static W true_margins(const Real* held, Real scale) {
    return Factored ? W(scale) * W::load(held) : W::load(held);
  }

  template <class W>
  HWY_INLINE void link_bases(int r, Real scale, Real reach) const {
    const auto link = Model::link(true_margins<W>(this->gains + r, scale));
    (W(reach) * link.weight).store(this->gains + r);
    if constexpr (Shared) {
      link.margin.store(this->links + r);
      link.weight.store(this->links + this->spacing + r);
      link.complement.store(this->links + 2 * this->spacing + r);
    } else {
      (W(reach) * Model::link_change(link, true_margins<W>(this->changes + r, scale)))
          .store(this->changes + r);
    }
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
    const Real* z = point(r, 0);
    const Real* next = point(r, 1);
    Real* own = this->changes + r * this->width + lane;
    V change[Count];
    V shift[2][Count];
    TWINSGD_UNROLL
    for (int v = 0; v < Count; ++v) {
      change[v] = Model::kPool ? V::load(own + v * kLanes) : V(this->eta);
      shift[0][v] = shift[1][v] = V(Real(0));
    }
    size_t at = r * this->depth * this->width + lane;
    for (size_t pair = 0; pair < this->depth; pair += 2) {
      TWINSGD_UNROLL
      for (size_t odd = 0; odd < 2; ++odd, at += this->width) {
        const size_t j = pair + odd;
        const V here(z[j]);
        const V rate(this->rates[j]);
        const V ahead(next[j]);
        const V base(this->bases.value[r * length() + j]);
        TWINSGD_UNROLL
        for (int v = 0; v < Count; ++v) {
          shift[odd][v] =
              mul_add(ahead, move_twin(at + v * kLanes, base, here, rate, change[v]), shift[odd][v]);
        }
      }
    }
    TWINSGD_UNROLL
    for (int v = 0; v < Count; ++v) {
      if constexpr (Model::kPool) (shift[0][v] + shift[1][v]).store(own + v * kLanes);
    }
  }

  template <class W>
  HWY_INLINE void link_lanes(int r, int lane, Real scale, Real reach) const {
    const Real* at = this->links + r;
    const typename Model::template Link<W> link{W(at[0]), W(at[this->spacing]), W(at[2 * this->spacing])};
    Real* own = this->changes + r * this->width + lane;
    (W(reach) * Model::link_change(link, true_margins<W>(own, scale))).store(own);
  }

  HWY_INLINE void link_twins(Real scale, Real reach) const {
    for (int r = 0; r < this->size; ++r) {
      auto [lane, last] = this->awake[r];
      for (; lane + 2 * kLanes <= last; lane += 2 * kLanes) link_lanes<Twice<V>>(r, lane, scale, reach);
      if (lane < last) link_lanes<V>(r, lane, scale, reach);
    }
  }
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
