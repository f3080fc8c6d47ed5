// The part of pool_sgd.cpp that knows the loss. It turns margins into gains, a vector of them at a time: a
// gain is the step size times the residual.
#pragma once

#include "kernels/cpu/ensemble.hpp"
#include "kernels/cpu/simd/pack_pair.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

/// The lanes of a replicate that hold a twin that has been hit. The rest are zero, and are skipped.
struct ActiveLanes {
  int first, last;
};

inline constexpr int kLinkNumbers = 5;

template <class Real>
struct Gains {
  /// For the first row ahead and for the second. `gains` are by replicate, and `changes` then by twin. Both
  /// hold margins until the links are taken.
  Real *gains[2], *changes[2];
  Real* links[2];  ///< The bases' Links, for shared twins: [number][replicate].
  Real* crosses;   ///< The product of the two rows ahead.
  const ActiveLanes* active;
  size_t width, spacing;  ///< The twins and the replicates, in whole vectors.
  int size;
};

/// One of the two rows ahead.
template <class Real>
struct RowAhead {
  Real scale, scaled_eta;  ///< See ScaledSteps.
  const Real* targets;
};

template <class Real>
struct LinkPass {
  void (*of_pairs[2])(const Gains<Real>&, const RowAhead<Real>&);
  void (*of_bases[2])(const Gains<Real>&, const RowAhead<Real>&);
  void (*of_shared_twins[2])(const Gains<Real>&, const RowAhead<Real>&);
  /// For the few that a hit needs.
  Real (*residual)(Real margin, Real target);
  Real (*residual_change)(Real margin, Real target, Real shift);
};

template <class Loss, class Real>
class LinkPassOf {
  using V = Pack<Real>;
  static constexpr int kLanes = V::kLanes;
  template <class W>
  using LinkOf = decltype(Loss::link(W(), W()));
  static constexpr int kSaved = LinkOf<Real>::kSaved;
  static_assert(1 + kSaved <= kLinkNumbers);

 public:
  static LinkPass<Real> functions() {
    return {{link_all<0, false>, link_all<1, false>},
            {link_all<0, true>, link_all<1, true>},
            {link_twins<0>, link_twins<1>},
            residual,
            residual_change};
  }

 private:
  static Real residual(Real margin, Real target) { return Loss::link(margin, target).residual; }
  static Real residual_change(Real margin, Real target, Real shift) {
    return Loss::residual_change(Loss::link(margin, target), shift);
  }

  /// Margin of look-ahead row K; row 1 adds gain_0 (z_0.z_1), the step that the pass had not yet taken.
  template <int K, class W>
  HWY_INLINE static W margin(const RowAhead<Real>& row, Real* const (&held)[2], size_t at, const W& cross) {
    const W first = W::load(held[0] + at);
    return W(row.scale) * (K == 0 ? first : mul_add(cross, first, W::load(held[1] + at)));
  }

  template <int K, bool Shared, class W>
  HWY_INLINE static void link_bases(const Gains<Real>& at, const RowAhead<Real>& row, int r) {
    const W cross = W::load(at.crosses + r);
    const auto link = Loss::link(margin<K>(row, at.gains, r, cross),
                                 Loss::kClasses ? W(Real(1)) : W::load(row.targets + r));
    const W eta(row.scaled_eta);
    if constexpr (Shared) {
      Real* const out = at.links[K] + r;
      link.residual.store(out);
      TWINSGD_UNROLL
      for (int i = 0; i < kSaved; ++i) link.saved[i].store(out + (i + 1) * at.spacing);
    } else {
      (eta * Loss::residual_change(link, margin<K>(row, at.changes, r, cross))).store(at.changes[K] + r);
    }
    (eta * link.residual).store(at.gains[K] + r);
  }

  /// The arguments are copied, so that the compiler need not reload them after each store.
  template <int K, bool Shared>
  HWY_FLATTEN static void link_all(const Gains<Real>& shared, const RowAhead<Real>& given) {
    const Gains<Real> at = shared;
    const RowAhead<Real> row = given;
    int r = 0;
    for (; r + kLanes < at.size; r += 2 * kLanes) link_bases<K, Shared, PackPair<V>>(at, row, r);
    if (r < at.size) link_bases<K, Shared, V>(at, row, r);
  }

  template <int K, class W>
  HWY_INLINE static void link_lanes(const Gains<Real>& at, const RowAhead<Real>& row, int r, int lane) {
    const Real* numbers = at.links[K] + r;
    LinkOf<W> link;
    link.residual = W(numbers[0]);
    TWINSGD_UNROLL
    for (int i = 0; i < kSaved; ++i) link.saved[i] = W(numbers[(i + 1) * at.spacing]);
    const size_t own = r * at.width + lane;
    (W(row.scaled_eta) * Loss::residual_change(link, margin<K>(row, at.changes, own, W(at.crosses[r]))))
        .store(at.changes[K] + own);
  }

  template <int K>
  HWY_FLATTEN static void link_twins(const Gains<Real>& shared, const RowAhead<Real>& given) {
    const Gains<Real> at = shared;
    const RowAhead<Real> row = given;
    for (int r = 0; r < at.size; ++r) {
      auto [lane, last] = at.active[r];
      for (; lane + 2 * kLanes <= last; lane += 2 * kLanes) link_lanes<K, PackPair<V>>(at, row, r, lane);
      if (lane < last) link_lanes<K, V>(at, row, r, lane);
    }
  }
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
