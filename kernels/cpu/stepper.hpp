// Advances any model through a block: sweeps from hit to hit, and a jump at each.
#pragma once

#include <bit>

#include "kernels/cpu/step_sizes.hpp"
#include "kernels/cpu/sweeps.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

template <class Model, class Update, bool Shared>
class Stepper {
  using Real = typename Update::Real;
  using V = Pack<Real>;
  static constexpr int kLanes = V::kLanes;
  static constexpr bool kMayFactor = Model::kPool && !Update::kCarry;

 public:
  /// As many replicates as keep their state and rows in the first-level cache.
  static int batch_size(const Problem& problem, size_t stride, u64 replicates) {
    const size_t vectors =
        (1 + (Shared ? round_up(problem.twins, kLanes) : 1)) * (Update::kCarry ? 2 : 1) + 2;
    const size_t fit = std::bit_floor(std::max<size_t>(1, (24 << 10) / (vectors * stride * sizeof(Real))));
    return int(std::min<u64>({fit, replicates, Shared && problem.twins > 0 ? 16U : 32U}));
  }

  static TableLayout layout(const Problem& problem, size_t stride, int replicates) {
    return Model::kPool ? TableLayout() : layout_of<Real>(problem, stride, replicates, 0);
  }

  explicit Stepper(Batch<Real>& batch)
      : batch_(batch),
        width_(Shared ? round_up(batch.twin_count, kLanes) : 1),
        depth_(round_up(batch.view.d, 2)),
        factored_(kMayFactor && ridge_can_be_factored(batch.problem)),
        sizes_(factored_ ? batch.view.curvature[0] : 0),
        rate_(batch.stride),
        crosses_(round_up(batch.size, kLanes)),
        gain_(2 * crosses_.size()),
        links_(3 * gain_.size()),
        change_(gain_.size() * width_),
        lanes_(Shared ? batch.size * depth_ * width_ : 0),
        lane_carry_(Update::kCarry ? lanes_.size() : 0),
        awake_(batch.size),
        scratch_(batch.stride) {}

  void restart() {
    std::fill(lanes_.begin(), lanes_.end(), 0);
    std::fill(lane_carry_.begin(), lane_carry_.end(), 0);
    std::fill(awake_.begin(), awake_.end(), Awake{width_, 0});
  }

  /// Brings Batch::deltas up to date.
  void publish() {
    for (int r = 0; Shared && r < batch_.size; ++r) {
      for (int t = 0; t < batch_.twin_count; ++t) {
        if (batch_.twin(r, t).mass != 0) read_delta(r, t, &batch_.deltas[batch_.delta_at(r, t)]);
      }
    }
  }

  void advance() {
    std::vector<Hit>& hits = batch_.hits;
    std::sort(hits.begin(), hits.end(), [](const Hit& a, const Hit& b) { return a.step < b.step; });
    sizes_.update(batch_.etas, batch_.steps);
    // A step of size zero before the block forms the first margins.
    std::fill(gain_.begin(), gain_.end(), 0);
    std::fill(change_.begin(), change_.end(), 0);
    int step = Model::kPool ? -1 : 0;
    for (size_t first = 0, last = 0; first < hits.size(); first = last) {
      const int at = hits[first].step;
      while (last < hits.size() && hits[last].step == at) ++last;
      sweep(step, at);
      jumps_.resize(std::max(jumps_.size(), (last - first) * batch_.stride));
      for (size_t h = first; h < last; ++h) find_jump(hits[h], &jumps_[(h - first) * batch_.stride]);
      sweep(at, at + 1);
      for (size_t h = first; h < last; ++h) add_jump(hits[h], &jumps_[(h - first) * batch_.stride]);
      step = at + 1;
    }
    sweep(step, batch_.steps);
    if (factored_) restore_scale(batch_.w);
    if (factored_) restore_scale(Shared ? lanes_ : batch_.deltas);
  }

 private:
  void sweep(int from, int to) {
    if constexpr (kMayFactor) {
      if (factored_) return sweep_by_length<true>(from, to);
    }
    sweep_by_length<false>(from, to);
  }

  template <bool Factored>
  void sweep_by_length(int from, int to) {
    // Short rows get loops of a fixed length, in the precision that most runs use.
    if constexpr (Model::kPool && std::is_same_v<Update, PlainUpdate<float>>) {
      if (batch_.stride == kLanes) return take_passes<Factored, 1>(from, to - from);
      if (batch_.stride == 2 * kLanes) return take_passes<Factored, 2>(from, to - from);
      if (batch_.stride == 4 * kLanes) return take_passes<Factored, 4>(from, to - from);
    }
    if constexpr (Model::kPool && !Update::kCarry) {
      // A pass has one rate, and a sweep starts and ends with the gains of one update.
      if (to - from >= 8 && (Factored || batch_.etas[0] == batch_.etas[batch_.steps - 1])) {
        if (from < 0) take_passes<Factored>(from++, 1);
        const int doubles = (to - from - 3) / 2;
        take_passes<Factored, 0, 1, 2>(from, 1);
        take_passes<Factored, 0, 2, 2>(from + 1, doubles);
        take_passes<Factored, 0, 2, 1>(from + 1 + 2 * doubles, 1);
        from += 3 + 2 * doubles;
      }
    }
    take_passes<Factored>(from, to - from);
  }

  template <bool Factored, int Vectors = 0, int Apply = 1, int Look = 1>
  HWY_NOINLINE HWY_FLATTEN void take_passes(int from, int count) {
    Sweep<Model, Update, Shared, Factored, Vectors, Apply, Look> state{sweep_state(from)};
    for (int i = from; i < from + count * Apply; i += Apply, state.tape += Apply) {
      if constexpr (!Factored) set_rate(state.eta = i < 0 ? 0 : batch_.etas[i]);
      state.pass(sizes_.scales() + i + Apply, sizes_.reaches() + i + Apply);
    }
  }

  SweepState<Update> sweep_state(int from) {
    const size_t spacing = gain_.size() / 2;
    return {batch_.tape(0) + from,
            batch_.table.data(),
            batch_.table[0],
            rate_.data(),
            awake_.data(),
            {batch_.w.data(), batch_.w_carry.data()},
            deltas(),
            {gain_.data(), gain_.data() + spacing},
            {change_.data(), change_.data() + spacing * width_},
            {links_.data(), links_.data() + 3 * spacing},
            crosses_.data(),
            parts_,
            batch_.stride,
            size_t(width_),
            size_t(depth_),
            spacing,
            batch_.size,
            0,
            Real(batch_.view.shape)};
  }

  void set_rate(Real eta) {
    if (eta == rate_eta_) return;
    rate_eta_ = eta;
    for (size_t j = 0; j < batch_.stride; j += kLanes)
      (V(eta) * V::load(&batch_.tables.curvature[j])).store(&rate_[j]);
  }

  void restore_scale(Buffer<Real>& held) const {
    const V scale(sizes_.scale(batch_.steps));
    for (size_t j = 0; j < held.size(); j += kLanes) (scale * V::load(&held[j])).store(&held[j]);
  }

  Trajectory<Update> deltas() {
    if constexpr (Shared) return {lanes_.data(), lane_carry_.data()};
    return {batch_.deltas.data(), batch_.delta_carry.data()};
  }

  size_t delta_index(int r, int t, int j) const {
    return Shared ? (size_t(r) * depth_ + j) * width_ + t : r * batch_.stride + j;
  }

  void read_delta(int r, int t, Real* out) const {
    const Real* values = Shared ? lanes_.data() : batch_.deltas.data();
    for (int j = 0; j < batch_.view.d; ++j) out[j] = values[delta_index(r, t, j)];
  }

  void find_jump(const Hit& hit, Real* jump) {
    const size_t stride = batch_.stride;
    const Twin& twin = batch_.twin(hit.replicate, hit.twin);
    const Real* z = batch_.special[hit.replicate] + twin.original * stride;
    const Real* other = batch_.special[hit.replicate] + twin.replacement * stride;
    Real* x = scratch_.data();
    read_delta(hit.replicate, hit.twin, x);
    for (size_t j = 0; j < stride; j += kLanes) {
      const V held = V::load(x + j) + V::load(&batch_.w[hit.replicate * stride + j]);
      (V(sizes_.scale(hit.step)) * held).store(x + j);
    }
    V gain(sizes_.reach(hit.step));
    V other_gain = gain;
    if constexpr (Model::kPool) {
      gain = gain * Model::link(V(dot(z, x, stride))).weight;
      other_gain = other_gain * Model::link(V(dot(other, x, stride))).weight;
    }
    const V shape(Real(batch_.view.shape));
    for (size_t j = 0; j < stride; j += kLanes) {
      Model::jump(V::load(x + j), V::load(z + j), V::load(other + j), gain, other_gain, shape)
          .store(jump + j);
    }
  }

  void add_jump(const Hit& hit, const Real* jump) {
    const int r = hit.replicate;
    const auto [values, carries] = deltas();
    for (int j = 0; j < batch_.view.d; ++j) {
      const size_t at = delta_index(r, hit.twin, j);
      State<Real> delta{values[at], Update::kCarry ? carries[at] : 0};
      Update::accept(delta, Update::origin(delta) + jump[j]);
      scratch_[j] = values[at] = delta.value;
      if constexpr (Update::kCarry) carries[at] = delta.carry;
    }
    const int lane = hit.twin / kLanes * kLanes;
    awake_[r] = {std::min(awake_[r].first, lane), std::max(awake_[r].last, lane + kLanes)};
    if constexpr (Model::kPool) {
      const Real* next = batch_.table[r] + batch_.tape(r)[hit.step + 1];
      const Real scale = sizes_.scale(hit.step + 1);
      const auto link = Model::link(scale * dot(next, &batch_.w[r * batch_.stride], batch_.stride));
      change_[r * width_ + hit.twin] =
          sizes_.reach(hit.step + 1) *
          Model::link_change(link, scale * dot(next, scratch_.data(), batch_.stride));
    }
  }

  Batch<Real>& batch_;
  const int width_;  ///< Twins in whole vectors.
  const int depth_;  ///< d, made even.
  const bool factored_;
  StepSizes<Real> sizes_;
  Real rate_eta_ = 0;
  V parts_[kMostSums * kLanes] = {};
  Buffer<Real> rate_, crosses_, gain_, links_, change_;
  Buffer<Real> lanes_, lane_carry_;  ///< [replicate][coordinate][twin]
  std::vector<Awake> awake_;
  Buffer<Real> scratch_, jumps_;
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
