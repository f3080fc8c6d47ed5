// The tuned stepper for plain SGD on a pool, with any loss.
//
// An update on the row z is w <- w - rate * w + gain * z, and a twin's difference moves in the same way with
// the change of the gain. Two passes take turns: update_pass.hpp applies the gains and forms the next
// margins, and link_pass.hpp turns those into the next gains. Neither knows of hits. A twin that is hit takes
// the base's row like the rest, and then a *jump* puts it right.
#include "kernels/cpu/common.hpp"

#include "kernels/cpu/steppers/block_steps.hpp"
#include "kernels/cpu/steppers/steppers.hpp"
#include "kernels/cpu/steppers/update_pass.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {
namespace {

/// An independent pair's twin lies by coordinate, and any other number of twins one to a lane.
bool shares_twins(const Problem& problem) { return problem.twins != 1; }

template <class Sum>
class PoolSgd : public Stepper {
  using Real = typename Sum::Real;
  using V = Pack<Real>;
  static constexpr int kLanes = V::kLanes;

 public:
  explicit PoolSgd(Ensemble<Real>& ensemble)
      : ensemble_(ensemble),
        shared_(shares_twins(ensemble.problem)),
        width_(shared_ ? round_up(ensemble.twin_count, kLanes) : 1),
        even_d_(round_up(ensemble.view.d, 2)),
        factored_(!Sum::kCarry && ridge_can_be_factored(ensemble.problem)),
        scaled_(factored_ ? ensemble.view.curvature[0] : 0),
        rate_(ensemble.stride),
        crosses_(round_up(ensemble.size, kLanes)),
        gain_(2 * crosses_.size()),
        links_(kLinkNumbers * gain_.size()),
        change_(gain_.size() * width_),
        shared_deltas_(shared_ ? ensemble.size * even_d_ * width_ : 0),
        shared_carry_(Sum::kCarry ? shared_deltas_.size() : 0),
        lane_sums_(kMostSums * kLanes * kLanes),
        active_(ensemble.size),
        scratch_(ensemble.stride) {
    with_loss(ensemble.problem.space->model,
              [this]<class Loss>(Loss) { link_pass_ = LinkPassOf<Loss, Real>::functions(); });
    if constexpr (!Sum::kCarry) {
      if (factored_) shared_ ? choose_passes<true, true>() : choose_passes<false, true>();
    }
    if (!factored_) shared_ ? choose_passes<true, false>() : choose_passes<false, false>();
  }

  void restart() override {
    std::fill(shared_deltas_.begin(), shared_deltas_.end(), 0);
    std::fill(shared_carry_.begin(), shared_carry_.end(), 0);
    std::fill(active_.begin(), active_.end(), ActiveLanes{width_, 0});
  }

  void publish() override {
    for (int r = 0; shared_ && r < ensemble_.size; ++r) {
      for (int t = 0; t < ensemble_.twin_count; ++t) {
        if (ensemble_.twin(r, t).mass != 0) read_delta(r, t, &ensemble_.deltas[ensemble_.delta_at(r, t)]);
      }
    }
  }

  void advance() override {
    ensemble_.sort_hits();
    const std::vector<Hit>& hits = ensemble_.hits;
    if (etas_.update(ensemble_)) scaled_.update(etas_, ensemble_.block_draws);
    // A step of size zero before the block forms the first margins.
    std::fill(gain_.begin(), gain_.end(), 0);
    std::fill(change_.begin(), change_.end(), 0);
    int step = -1;
    for (size_t first = 0, last = 0; first < hits.size(); first = last) {
      const int at = hits[first].step;
      while (last < hits.size() && hits[last].step == at) ++last;
      take_updates(step, at);
      jumps_.resize(std::max(jumps_.size(), (last - first) * ensemble_.stride));
      for (size_t h = first; h < last; ++h) find_jump(hits[h], &jumps_[(h - first) * ensemble_.stride]);
      take_updates(at, at + 1);
      for (size_t h = first; h < last; ++h) add_jump(hits[h], &jumps_[(h - first) * ensemble_.stride]);
      step = at + 1;
    }
    take_updates(step, ensemble_.block_draws);
    if (factored_) restore_scale(ensemble_.w);
    if (factored_) restore_scale(shared_ ? shared_deltas_ : ensemble_.deltas);
  }

 private:
  /// One instance of UpdatePass, which takes so many updates and forms the margins of so many rows ahead.
  struct Pass {
    int updates = 0, ahead = 0;
    void (*move_bases)(const PassState<Sum>&) = nullptr;
    void (*move_shared_twins)(const PassState<Sum>&) = nullptr;
  };

  template <bool Shared, bool Factored, int Vectors, int Updates, int Ahead>
  static Pass pass_of() {
    Pass pass{Updates, Ahead, UpdatePass<Sum, Shared, Factored, Vectors, Updates, Ahead>::move_bases};
    if constexpr (Shared)
      pass.move_shared_twins = UpdatePass<Sum, true, Factored, 0, Updates, Ahead>::move_shared_twins;
    return pass;
  }

  template <bool Shared, bool Factored>
  void choose_passes() {
    single_ = pass_of<Shared, Factored, 0, 1, 1>();
    // Short rows get loops of a fixed length, in the precision that most runs use.
    if constexpr (std::is_same_v<Sum, PlainSum<float>>) {
      const size_t vectors = ensemble_.stride / kLanes;
      if (vectors == 1) single_ = pass_of<Shared, Factored, 1, 1, 1>();
      if (vectors == 2) single_ = pass_of<Shared, Factored, 2, 1, 1>();
      if (vectors == 4) single_ = pass_of<Shared, Factored, 4, 1, 1>();
      if (vectors == 1 || vectors == 2 || vectors == 4) return;
    }
    if constexpr (!Sum::kCarry) {
      into_double_ = pass_of<Shared, Factored, 0, 1, 2>();
      double_ = pass_of<Shared, Factored, 0, 2, 2>();
      out_of_double_ = pass_of<Shared, Factored, 0, 2, 1>();
    }
  }

  /// Starts and ends with the gains of one update in hand. A double pass needs those of two, so a run of them
  /// has a pass that leads into it and one that leads out.
  void take_updates(int from, int to) {
    // Two updates in one pass must have one rate.
    if (double_.updates > 0 && to - from >= 8 && (factored_ || etas_.constant())) {
      if (from < 0) repeat(single_, from++, 1);
      const int doubles = (to - from - 3) / 2;
      repeat(into_double_, from, 1);
      repeat(double_, from + 1, doubles);
      repeat(out_of_double_, from + 1 + 2 * doubles, 1);
      from += 3 + 2 * doubles;
    }
    repeat(single_, from, to - from);
  }

  HWY_NOINLINE void repeat(const Pass& pass, int from, int count) {
    PassState<Sum> state = pass_state(from);
    const auto* link_bases = shared_ ? link_pass_.of_bases : link_pass_.of_pairs;
    for (int i = from; i < from + count * pass.updates; i += pass.updates, state.offsets += pass.updates) {
      if (!factored_) set_rate(i < 0 ? 0 : etas_[i]);
      pass.move_bases(state);
      // The bases' links are under way while the twins move.
      for (int k = 0; k < pass.ahead; ++k) link_bases[k](state, row_ahead(i + pass.updates + k));
      if (!shared_ || width_ == 0) continue;
      pass.move_shared_twins(state);
      for (int k = 0; k < pass.ahead; ++k)
        link_pass_.of_shared_twins[k](state, row_ahead(i + pass.updates + k));
    }
  }

  RowAhead<Real> row_ahead(int step) const {
    return {scaled_.scale(step), scaled_.scaled_eta(step),
            &ensemble_.targets[step * ensemble_.target_stride]};
  }

  PassState<Sum> pass_state(int from) {
    const size_t spacing = crosses_.size();
    return {{{gain_.data(), gain_.data() + spacing},
             {change_.data(), change_.data() + spacing * width_},
             {links_.data(), links_.data() + kLinkNumbers * spacing},
             crosses_.data(),
             active_.data(),
             size_t(width_),
             spacing,
             ensemble_.size},
            ensemble_.offsets_of(0) + from,
            ensemble_.table[0],
            rate_.data(),
            {ensemble_.w.data(), ensemble_.w_carry.data()},
            deltas(),
            reinterpret_cast<V*>(lane_sums_.data()),
            ensemble_.stride,
            size_t(even_d_)};
  }

  void set_rate(Real eta) {
    if (eta == eta_of_rate_) return;
    eta_of_rate_ = eta;
    for (size_t j = 0; j < ensemble_.stride; j += kLanes)
      (V(eta) * V::load(&ensemble_.tables.curvature[j])).store(&rate_[j]);
  }

  void restore_scale(Buffer<Real>& held) const {
    const V scale(scaled_.scale(ensemble_.block_draws));
    for (size_t j = 0; j < held.size(); j += kLanes) (scale * V::load(&held[j])).store(&held[j]);
  }

  StateArrays<Sum> deltas() {
    if (shared_) return {shared_deltas_.data(), shared_carry_.data()};
    return {ensemble_.deltas.data(), ensemble_.delta_carry.data()};
  }

  /// Of a twin's first coordinate. The next are width_ apart.
  size_t delta_index(int r, int t) const {
    return shared_ ? size_t(r) * even_d_ * width_ + t : r * ensemble_.stride;
  }

  void read_delta(int r, int t, Real* out) {
    const Real* values = deltas().value + delta_index(r, t);
    for (int j = 0; j < ensemble_.view.d; ++j) out[j] = values[j * width_];
  }

  /// What a twin gains at a hit, beyond the step that it would take on the base's row.
  void find_jump(const Hit& hit, Real* jump) {
    const size_t stride = ensemble_.stride;
    const Twin& twin = ensemble_.twin(hit.replicate, hit.twin);
    const Real* z = &ensemble_.tables.pool[twin.original * stride];
    const Real* other = &ensemble_.tables.pool[twin.replacement * stride];
    Real* x = scratch_.data();
    if (shared_) read_delta(hit.replicate, hit.twin, x);
    const Real* delta = shared_ ? x : &ensemble_.deltas[hit.replicate * stride];
    for (size_t j = 0; j < stride; j += kLanes) {
      const V held = V::load(delta + j) + V::load(&ensemble_.w[hit.replicate * stride + j]);
      (V(scaled_.scale(hit.step)) * held).store(x + j);
    }
    const Real eta = scaled_.scaled_eta(hit.step);
    const V gain(eta * link_pass_.residual(dot(z, x, stride), ensemble_.tables.targets[twin.original]));
    const V other_gain(
        eta * link_pass_.residual(dot(other, x, stride), ensemble_.tables.targets[twin.replacement]));
    for (size_t j = 0; j < stride; j += kLanes)
      neg_mul_add(gain, V::load(z + j), other_gain * V::load(other + j)).store(jump + j);
  }

  /// The pass has already found the twin's next gain, so that is found again.
  void add_jump(const Hit& hit, const Real* jump) {
    const int r = hit.replicate;
    const size_t stride = ensemble_.stride;
    const StateArrays<Sum> arrays = deltas();
    size_t at = delta_index(r, hit.twin);
    for (int j = 0; shared_ && j < ensemble_.view.d; ++j, at += width_) {
      State<Real> delta{arrays.value[at], Sum::kCarry ? arrays.carry[at] : 0};
      Sum::accept(delta, Sum::origin(delta) + jump[j]);
      scratch_[j] = arrays.value[at] = delta.value;
      if constexpr (Sum::kCarry) arrays.carry[at] = delta.carry;
    }
    // Whole vectors, since a vector's load has to wait for stores of its parts.
    for (size_t j = 0; !shared_ && j < stride; j += kLanes) {
      State<V> delta = arrays.load(at + j);
      Sum::accept(delta, Sum::origin(delta) + V::load(jump + j));
      arrays.store(at + j, delta);
      delta.value.store(&scratch_[j]);
    }
    const int lane = hit.twin / kLanes * kLanes;
    active_[r] = {std::min(active_[r].first, lane), std::max(active_[r].last, lane + kLanes)};
    const RowAhead<Real> row = row_ahead(hit.step + 1);
    const Real* next = ensemble_.table[r] + ensemble_.offsets_of(r)[hit.step + 1];
    change_[r * width_ + hit.twin] =
        row.scaled_eta * link_pass_.residual_change(row.scale * dot(next, &ensemble_.w[r * stride], stride),
                                                    row.targets[r],
                                                    row.scale * dot(next, scratch_.data(), stride));
  }

  Ensemble<Real>& ensemble_;
  const bool shared_;
  const int width_;      ///< Shared twins in whole vectors, or 1.
  const int even_d_;     ///< d, made even.
  const bool factored_;  ///< Whether the state is held as in ScaledSteps.
  LinkPass<Real> link_pass_{};
  Pass single_, into_double_, double_, out_of_double_;
  BlockSteps<Real> etas_;
  ScaledSteps<Real> scaled_;
  Real eta_of_rate_ = 0;
  Buffer<Real> rate_;                             ///< eta_of_rate_ times the curvature.
  Buffer<Real> crosses_, gain_, links_, change_;  ///< See Gains.
  Buffer<Real> shared_deltas_, shared_carry_;     ///< [replicate][coordinate][twin]
  Buffer<Real> lane_sums_;
  std::vector<ActiveLanes> active_;
  Buffer<Real> scratch_, jumps_;
};

bool pool_sgd_accepts(const Problem& problem) {
  return problem.pool_rows() > 0 && problem.method.is_plain_sgd();
}

/// As many replicates as keep their state and rows in the first-level cache.
template <class Real>
EnsembleShape pool_sgd_shape(const Problem& problem, size_t stride, u64 replicates) {
  const size_t trajectories = 1 + (shares_twins(problem) ? round_up(problem.twins, Pack<Real>::kLanes) : 1);
  const size_t vectors = trajectories * (problem.precision == Precision::kCompensated ? 2 : 1) + 2;
  const size_t fit = std::bit_floor(std::max<size_t>(1, (24 << 10) / (vectors * stride * sizeof(Real))));
  return {int(std::min<u64>({fit, replicates, problem.twins > 1 ? 16U : 32U})), {}};
}

}  // namespace

template <class Real>
StepperEntry<Real> pool_sgd_stepper() {
  return {pool_sgd_accepts, pool_sgd_shape<Real>, make_for_summation<PoolSgd, Real>};
}

template StepperEntry<float> pool_sgd_stepper();
#ifndef TWINSGD_NARROW
template StepperEntry<double> pool_sgd_stepper();
#endif

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
