// Advances a linear model: the base in registers, and each twin only where it is hit.
#pragma once

#include "kernels/cpu/batch.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

template <class Model, class Update>
class LinearStepper {
  using Real = typename Update::Real;
  using V = Pack<Real>;
  static constexpr int kLanes = V::kLanes;
  /// Vectors of state in flight: enough to cover two dependent multiply-adds.
  static constexpr int kStrands = 8;

 public:
  static int batch_size(const Problem&, size_t stride, u64) { return kStrands / tile_width(stride / kLanes); }

  explicit LinearStepper(Batch<Real>& batch)
      : batch_(batch),
        moves_base_(batch.problem.asks_risk()),
        lost_(batch.twin_count > 0 ? (std::min<u64>(kBlock, batch.problem.steps()) + 1) * batch.stride : 0) {}

  void restart() {}
  void publish() {}

  void advance() {
    const bool flat = batch_.etas[0] == batch_.etas[batch_.steps - 1];
    if (moves_base_ && flat) advance_bases<true>();
    if (moves_base_ && !flat) advance_bases<false>();
    if (batch_.twin_count > 0) advance_twins(flat);
  }

 private:
  static int tile_width(size_t vectors) { return vectors > 4 ? 8 : vectors > 2 ? 4 : int(vectors); }

  template <bool Flat>
  void advance_bases() {
    const int width = tile_width(batch_.stride / kLanes);
    if (width == 1) advance_tile<1, Flat, true>(0);
    if (width == 2) advance_tile<2, Flat, true>(0);
    if (width == 4) advance_tile<4, Flat, false>(0);
    if (width != 8) return;
    size_t column = 0;
    for (; column + 8 * kLanes <= batch_.stride; column += 8 * kLanes) advance_tile<8, Flat, true>(column);
    if (column < batch_.stride) advance_tile<8, Flat, false>(column);
  }

  /// Unless `Whole`, strands past the last vector repeat it, and store the same numbers again.
  template <int Width, bool Flat, bool Whole>
  void advance_tile(size_t column) {
    constexpr int kReplicates = kStrands / Width;
    const size_t stride = batch_.stride;
    const Trajectory<Update> w{batch_.w.data() + column, batch_.w_carry.data() + column};
    const V shape(Real(batch_.view.shape));
    const Real* etas = batch_.etas.data();
    const u32* tape = batch_.tape(0);
    size_t at[Width];
    V curvature[Width];
    State<V> state[kStrands];
    const Real* table[kReplicates];
    TWINSGD_UNROLL
    for (int v = 0; v < Width; ++v) {
      at[v] = Whole ? v * kLanes : std::min<size_t>(v * kLanes, stride - column - kLanes);
      curvature[v] = V::load(&batch_.tables.curvature[column + at[v]]) * V(Flat ? etas[0] : Real(1));
    }
    TWINSGD_UNROLL
    for (int s = 0; s < kStrands; ++s) {
      table[s / Width] = batch_.table[s / Width] + column;
      state[s] = w.load(s / Width * stride + at[s % Width]);
    }
    for (int i = 0, steps = batch_.steps; i < steps; ++i) {
      const V eta(etas[Flat ? 0 : i]);
      TWINSGD_UNROLL
      for (int s = 0; s < kStrands; ++s) {
        const V z =
            V::load(table[s / Width] + tape[s / Width * Batch<Real>::kTapeStride + i] + at[s % Width]);
        const V rate = Flat ? curvature[s % Width] : eta * curvature[s % Width];
        Update::accept(state[s], Model::base(Update::origin(state[s]), state[s].value, z, rate, eta, shape));
      }
    }
    TWINSGD_UNROLL
    for (int s = 0; s < kStrands; ++s) w.store(s / Width * stride + at[s % Width], state[s]);
  }

  /// Row m of lost_ is 1 - the product of (1 - rate) over the block's last m updates. Keeping the
  /// complement, not the product, holds its digits when the rates are tiny.
  void tabulate(bool flat) {
    const int steps = batch_.steps;
    const size_t stride = batch_.stride;
    const int known = flat && batch_.etas[0] == flat_eta_ ? flat_rows_ : 0;
    for (int m = known + 1; m <= steps; ++m) {
      const V eta(batch_.etas[steps - m]);
      for (size_t j = 0; j < stride; j += kLanes) {
        const V lost = V::load(&lost_[(m - 1) * stride + j]);
        mul_add(eta * V::load(&batch_.tables.curvature[j]), V(Real(1)) - lost, lost)
            .store(&lost_[m * stride + j]);
      }
    }
    flat_eta_ = batch_.etas[0];
    flat_rows_ = flat ? std::max(known, steps) : 0;
  }

  void advance_twins(bool flat) {
    tabulate(flat);
    const size_t stride = batch_.stride;
    const Trajectory<Update> deltas{batch_.deltas.data(), batch_.delta_carry.data()};
    const V shape(Real(batch_.view.shape));
    const V none(Real(0));
    const Real* whole = &lost_[batch_.steps * stride];
    for (size_t t = 0; t < batch_.twins.size(); ++t) {
      if (batch_.twins[t].mass == 0) continue;
      for (size_t j = 0; j < stride; j += kLanes) {
        State<V> delta = deltas.load(t * stride + j);
        Update::accept(delta, Model::twin(Update::origin(delta), none, delta.value, none, V::load(whole + j),
                                          none, shape));
        deltas.store(t * stride + j, delta);
      }
    }
    for (const Hit& hit : batch_.hits) {
      const Twin& twin = batch_.twin(hit.replicate, hit.twin);
      const Real* z = batch_.special[hit.replicate] + twin.original * stride;
      const Real* other = batch_.special[hit.replicate] + twin.replacement * stride;
      const Real* lost = &lost_[(batch_.steps - 1 - hit.step) * stride];
      const size_t at = batch_.delta_at(hit.replicate, hit.twin);
      const V eta(batch_.etas[hit.step]);
      for (size_t j = 0; j < stride; j += kLanes) {
        const V jump = Model::jump(none, V::load(z + j), V::load(other + j), eta, eta, shape);
        State<V> delta = deltas.load(at + j);
        Update::accept(delta, Update::origin(delta) + neg_mul_add(V::load(lost + j), jump, jump));
        deltas.store(at + j, delta);
      }
    }
  }

  Batch<Real>& batch_;
  const bool moves_base_;
  Buffer<Real> lost_;
  Real flat_eta_ = 0;
  int flat_rows_ = 0;  ///< Rows of lost_ that hold for a constant step of flat_eta_.
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
