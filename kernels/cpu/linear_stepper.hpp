// Advances a linear model: the base in registers, and each twin only where it is hit.
#pragma once

#include <optional>

#include "kernels/cpu/leaping_base.hpp"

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
  /// A constant step needs no second replicate to keep the core busy, and one sample fits a smaller cache.
  static int batch_size(const Problem& problem, size_t stride, u64) {
    return is_constant(problem) ? 1 : kStrands / tile_width(stride / kLanes);
  }

  static TableLayout layout(const Problem& problem, size_t stride, int replicates) {
    if (!problem.asks_risk()) return {};
    const size_t strip = is_constant(problem) ? LeapingBase<Model, Update>::strip_width(problem.space->d) : 0;
    return layout_of<Real>(problem, stride, replicates, strip);
  }

  explicit LinearStepper(Batch<Real>& batch) : batch_(batch) {
    if (batch.twin_count > 0) lost_.resize((std::min<u64>(kBlock, batch.problem.steps()) + 1) * batch.stride);
    if (batch.layout.in_strips()) leaping_.emplace(batch);
  }

  void restart() {
    if (leaping_) leaping_->restart();
  }
  void publish() {
    if (leaping_) leaping_->publish();
  }

  void advance() {
    if (leaping_) leaping_->advance();
    if (!leaping_ && batch_.layout.points > 0) advance_bases();
    if (batch_.twin_count > 0) advance_twins();
  }

 private:
  static bool is_constant(const Problem& problem) { return problem.steps() <= problem.schedule.flat_until; }
  static int tile_width(size_t vectors) { return vectors > 4 ? 8 : vectors > 2 ? 4 : int(vectors); }

  void advance_bases() {
    const int width = tile_width(batch_.stride / kLanes);
    if (width == 1) advance_tile<1, true>(0);
    if (width == 2) advance_tile<2, true>(0);
    if (width == 4) advance_tile<4, false>(0);
    if (width != 8) return;
    size_t column = 0;
    for (; column + 8 * kLanes <= batch_.stride; column += 8 * kLanes) advance_tile<8, true>(column);
    if (column < batch_.stride) advance_tile<8, false>(column);
  }

  /// One update at a time, on as many replicates as fill the strands.
  /// Unless `Whole`, strands past the last vector repeat it, and store the same numbers again.
  template <int Width, bool Whole>
  HWY_NOINLINE void advance_tile(size_t column) {
    size_t at[Width];
    TWINSGD_UNROLL
    for (int v = 0; v < Width; ++v)
      at[v] = Whole ? v * kLanes : std::min<size_t>(v * kLanes, batch_.stride - column - kLanes);
    constexpr int kReplicates = kStrands / Width;
    const size_t stride = batch_.stride;
    const Trajectory<Update> w{batch_.w.data() + column, batch_.w_carry.data() + column};
    const V shape(Real(batch_.view.shape));
    const Real* etas = batch_.etas.data();
    const u32* tape = batch_.tape(0);
    V curvature[Width];
    State<V> state[kStrands];
    const Real* table[kReplicates];
    TWINSGD_UNROLL
    for (int v = 0; v < Width; ++v) curvature[v] = V::load(&batch_.tables.curvature[column + at[v]]);
    TWINSGD_UNROLL
    for (int s = 0; s < kStrands; ++s) {
      table[s / Width] = batch_.table[s / Width] + column;
      state[s] = w.load(s / Width * stride + at[s % Width]);
    }
    for (int i = 0, steps = batch_.steps; i < steps; ++i) {
      const V eta(etas[i]);
      TWINSGD_UNROLL
      for (int s = 0; s < kStrands; ++s) {
        const V z =
            V::load(table[s / Width] + tape[s / Width * Batch<Real>::kTapeStride + i] + at[s % Width]);
        Update::accept(state[s], Model::base(Update::origin(state[s]), state[s].value, z,
                                             eta * curvature[s % Width], eta, shape));
      }
    }
    TWINSGD_UNROLL
    for (int s = 0; s < kStrands; ++s) w.store(s / Width * stride + at[s % Width], state[s]);
  }

  /// Row m of lost_ is 1 - the product of (1 - rate) over the block's last m updates. Keeping the
  /// complement, not the product, holds its digits when the rates are tiny.
  void tabulate() {
    const int steps = batch_.steps;
    const bool flat = batch_.etas[0] == batch_.etas[steps - 1];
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

  void advance_twins() {
    tabulate();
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
  std::optional<LeapingBase<Model, Update>> leaping_;
  Buffer<Real> lost_;
  Real flat_eta_ = 0;
  int flat_rows_ = 0;  ///< Rows of lost_ that hold for a constant step of flat_eta_.
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
