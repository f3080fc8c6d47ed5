// Advances any model, one update at a time.
//
// A base lies across the lanes by coordinate, and so does the twin of an independent pair. With
// `Shared`, a replicate's twins lie one to a lane instead, so the row is a broadcast and their margins
// need no horizontal sum. Each sweep over a trajectory also forms its margin on the next row. Links are
// taken a vector of replicates at a time, and several such groups hide each other's latency.
#pragma once

#include <bit>

#include "kernels/cpu/batch.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

template <class Model, class Update, bool Shared>
class Stepper {
  using Real = typename Update::Real;
  using V = Pack<Real>;
  static constexpr int kLanes = V::kLanes;
  static constexpr size_t kTape = Batch<Real>::kTapeStride;

 public:
  /// As many replicates as keep their state in the first-level cache.
  static int batch_size(const Problem& problem, size_t stride, u64 replicates) {
    const size_t vectors = 1 + (Shared ? round_up(problem.twins, kLanes) : 1);
    const size_t fit = (20 << 10) / (vectors * stride * sizeof(Real) * (Update::kCarry ? 2 : 1));
    const size_t most = std::min<u64>(Shared && problem.twins > 0 ? kLanes : 32,
                                      round_up<u64>(replicates, Shared ? 1 : kLanes));
    return int(std::min(most, std::bit_floor(std::max<size_t>(fit, Shared ? 1 : kLanes))));
  }

  explicit Stepper(Batch<Real>& batch)
      : batch_(batch),
        width_(Shared ? round_up(batch.twin_count, kLanes) : 1),
        depth_(round_up(batch.view.d, 2)),
        far_(batch.tables.pool.size() * sizeof(Real) > (384 << 10)),
        rate_(batch.stride),
        gain_(round_up(batch.size, kLanes)),
        links_(3 * gain_.size()),
        change_(gain_.size() * width_),
        lanes_(Shared ? batch.size * depth_ * width_ : 0),
        lane_carry_(Update::kCarry ? lanes_.size() : 0),
        awake_(batch.size),
        scratch_(batch.stride) {}

  void restart() {
    std::fill(lanes_.begin(), lanes_.end(), 0);
    std::fill(lane_carry_.begin(), lane_carry_.end(), 0);
    std::fill(awake_.begin(), awake_.end(), Span{width_, 0});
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
  }

 private:
  /// The lanes of a replicate that hold a twin that has been hit. The rest are zero, and are skipped.
  struct Span {
    int first, last;
  };

  /// What one update needs, copied out so that the compiler need not reload it after each store.
  struct Step {
    const u32* tape;
    const Real* const* table;
    const Real* rate;
    Real* gain;
    Real* change;
    Trajectory<Update> w, delta;
    size_t stride;
    V eta, shape;

    HWY_INLINE const Real* point(int r, int ahead) const {
      return table[Model::kPool ? 0 : r] + tape[r * kTape + ahead];
    }
    HWY_INLINE V gain_of(int r) const { return Model::kPool ? V(gain[r]) : eta; }
  };

  void sweep(int from, int to) {
    // Short rows get loops of a fixed length, in the precision that most runs use.
    if constexpr (Model::kPool && std::is_same_v<Update, PlainUpdate<float>>) {
      if (batch_.stride == kLanes) return sweep<1>(from, to);
      if (batch_.stride == 2 * kLanes) return sweep<2>(from, to);
      if (batch_.stride == 4 * kLanes) return sweep<4>(from, to);
    }
    sweep<0>(from, to);
  }

  template <int Vectors>
  HWY_NOINLINE void sweep(int from, int to) {
    Step step{batch_.tape(0) + from,
              batch_.table.data(),
              rate_.data(),
              gain_.data(),
              change_.data(),
              {batch_.w.data(), batch_.w_carry.data()},
              Shared ? Trajectory<Update>{lanes_.data(), lane_carry_.data()}
                     : Trajectory<Update>{batch_.deltas.data(), batch_.delta_carry.data()},
              Vectors > 0 ? Vectors * kLanes : batch_.stride,
              V(Real(0)),
              V(Real(batch_.view.shape))};
    const int size = batch_.size;
    for (int i = from; i < to; ++i, ++step.tape) {
      set_rate(i < 0 ? 0 : batch_.etas[i]);
      step.eta = V(rate_eta_);
      const V next_eta(batch_.etas[i + 1]);
      if (far_) prefetch_rows(step);
      // Without a pool the twins read the base, so they go first. With one, the base's link is
      // under way while they move.
      if constexpr (Shared && !Model::kPool) move_twins(step);
      for (int group = 0; group < size; group += kLanes) move_group(step, group, next_eta);
      if constexpr (Shared && Model::kPool) {
        move_twins(step);
        link_twins(step, next_eta);
      }
    }
  }

  HWY_INLINE void set_rate(Real eta) {
    if (eta == rate_eta_) return;
    rate_eta_ = eta;
    for (size_t j = 0; j < batch_.stride; j += kLanes)
      (V(eta) * V::load(&batch_.tables.curvature[j])).store(&rate_[j]);
  }

  HWY_INLINE void prefetch_rows(const Step& step) const {
    constexpr size_t kLine = 64 / sizeof(Real);
    for (int r = 0; r < batch_.size; ++r) {
      const Real* row = step.point(r, 2);
      for (size_t j = 0; j < std::min(step.stride, 4 * kLine); j += kLine) __builtin_prefetch(row + j, 0, 2);
    }
  }

  HWY_INLINE void move_row(const Step& step, int r, V& margin, V& shift) const {
    const Real* z = step.point(r, 0);
    const Real* next = step.point(r, 1);
    const V gain = step.gain_of(r);
    const V change = Model::kPool && !Shared ? V(step.change[r]) : gain;
    V margins(Real(0));
    V shifts(Real(0));
#pragma GCC unroll 4
    for (size_t j = 0; j < step.stride; j += kLanes) {
      const size_t at = r * step.stride + j;
      const V point = V::load(z + j);
      const V rate = V::load(step.rate + j);
      const V ahead = V::load(next + j);
      State<V> w = step.w.load(at);
      if constexpr (!Shared) {
        State<V> delta = step.delta.load(at);
        Update::accept(
            delta, Model::twin(Update::origin(delta), w.value, delta.value, point, rate, change, step.shape));
        step.delta.store(at, delta);
        shifts = mul_add(ahead, delta.value, shifts);
      }
      Update::accept(w, Model::base(Update::origin(w), w.value, point, rate, gain, step.shape));
      step.w.store(at, w);
      margins = mul_add(ahead, w.value, margins);
    }
    margin = margins;
    shift = shifts;
  }

  HWY_INLINE void move_group(const Step& step, int group, const V& next_eta) {
    V margins[kLanes];
    V shifts[kLanes];
    const int count = Shared ? batch_.size - group : kLanes;
    TWINSGD_UNROLL
    for (int r = 0; r < kLanes; ++r) {
      margins[r] = V(Real(0));
      if (r < count) move_row(step, group + r, margins[r], shifts[r]);
    }
    if constexpr (Model::kPool) {
      const auto link = Model::link(totals(margins));
      (next_eta * link.weight).store(step.gain + group);
      if constexpr (Shared) {
        link.margin.store(&links_[group]);
        link.weight.store(&links_[gain_.size() + group]);
        link.complement.store(&links_[2 * gain_.size() + group]);
      } else {
        (next_eta * Model::link_change(link, totals(shifts))).store(step.change + group);
      }
    }
  }

  HWY_INLINE void move_twins(const Step& step) const {
    for (int r = 0; r < batch_.size; ++r) {
      auto [lane, last] = awake_[r];
      for (; lane + 2 * kLanes <= last; lane += 2 * kLanes) move_lanes<2>(step, r, lane);
      if (lane < last) move_lanes<1>(step, r, lane);
    }
  }

  /// Leaves the twins' shifts of margin in step.change, for link_twins.
  template <int Count>
  HWY_INLINE void move_lanes(const Step& step, int r, int lane) const {
    const Real* z = step.point(r, 0);
    const Real* next = step.point(r, 1);
    const Real* w = step.w.value + r * step.stride;
    const size_t width = width_;
    const size_t depth = depth_;
    Real* changes = step.change + r * width + lane;
    V change[Count];
    V shift[2][Count];
    TWINSGD_UNROLL
    for (int v = 0; v < Count; ++v) {
      change[v] = Model::kPool ? V::load(changes + v * kLanes) : step.eta;
      shift[0][v] = shift[1][v] = V(Real(0));
    }
    size_t at = r * depth * width + lane;
    for (size_t pair = 0; pair < depth; pair += 2) {
      TWINSGD_UNROLL
      for (size_t odd = 0; odd < 2; ++odd, at += width) {
        const size_t j = pair + odd;
        const V point(z[j]);
        const V rate(step.rate[j]);
        const V ahead(next[j]);
        const V base(w[j]);
        TWINSGD_UNROLL
        for (int v = 0; v < Count; ++v) {
          State<V> delta = step.delta.load(at + v * kLanes);
          Update::accept(delta, Model::twin(Update::origin(delta), base, delta.value, point, rate, change[v],
                                            step.shape));
          step.delta.store(at + v * kLanes, delta);
          shift[odd][v] = mul_add(ahead, delta.value, shift[odd][v]);
        }
      }
    }
    TWINSGD_UNROLL
    for (int v = 0; v < Count; ++v) {
      if constexpr (Model::kPool) (shift[0][v] + shift[1][v]).store(changes + v * kLanes);
    }
  }

  HWY_INLINE void link_twins(const Step& step, const V& next_eta) const {
    const size_t spacing = gain_.size();
    for (int r = 0; r < batch_.size; ++r) {
      const typename Model::template Link<V> link{V(links_[r]), V(links_[spacing + r]),
                                                  V(links_[2 * spacing + r])};
      Real* changes = step.change + r * width_;
      for (auto [lane, last] = awake_[r]; lane < last; lane += kLanes) {
        (next_eta * Model::link_change(link, V::load(changes + lane))).store(changes + lane);
      }
    }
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
      (V::load(x + j) + V::load(&batch_.w[hit.replicate * stride + j])).store(x + j);
    }
    V gain(batch_.etas[hit.step]);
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
    Real* values = Shared ? lanes_.data() : batch_.deltas.data();
    Real* carries = Shared ? lane_carry_.data() : batch_.delta_carry.data();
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
      const auto link = Model::link(dot(next, &batch_.w[r * batch_.stride], batch_.stride));
      change_[r * width_ + hit.twin] =
          batch_.etas[hit.step + 1] * Model::link_change(link, dot(next, scratch_.data(), batch_.stride));
    }
  }

  Batch<Real>& batch_;
  const int width_;  ///< Twins in whole vectors.
  const int depth_;  ///< d, made even.
  const bool far_;   ///< Whether the pool overflows the second-level cache.
  Real rate_eta_ = 0;
  Buffer<Real> rate_, gain_, links_, change_;
  Buffer<Real> lanes_, lane_carry_;  ///< [replicate][coordinate][twin]
  std::vector<Span> awake_;
  Buffer<Real> scratch_, jumps_;
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
