// The tuned stepper for plain SGD on the quadratic: the base in registers, and each twin only where it is
// hit.
#include "kernels/cpu/common.hpp"

#include "kernels/cpu/steppers/block_steps.hpp"
#include "kernels/cpu/steppers/constant_step_base.hpp"
#include "kernels/cpu/steppers/steppers.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {
namespace {

/// Vectors of state in flight: enough to cover two dependent multiply-adds.
constexpr int kStrands = 8;

int tile_width(size_t vectors) { return vectors > 4 ? 8 : vectors > 2 ? 4 : int(vectors); }

template <class Sum>
class QuadraticSgd : public Stepper {
  using Real = typename Sum::Real;
  using V = Pack<Real>;
  static constexpr int kLanes = V::kLanes;

 public:
  explicit QuadraticSgd(Ensemble<Real>& ensemble) : ensemble_(ensemble) {
    if (ensemble.twin_count > 0)
      one_minus_decay_.resize((std::min(block_length(ensemble.problem), ensemble.problem.steps()) + 1) *
                              ensemble.stride);
    if (ensemble.layout.in_strips()) constant_base_.emplace(ensemble);
  }

  void restart() override {
    if (constant_base_) constant_base_->restart();
  }
  void publish() override {
    if (constant_base_) constant_base_->publish();
  }

  void advance() override {
    if (etas_.update(ensemble_) && ensemble_.twin_count > 0) tabulate();
    if (constant_base_) constant_base_->advance();
    if (!constant_base_ && ensemble_.layout.points > 0) advance_bases();
    if (ensemble_.twin_count > 0) advance_twins();
  }

 private:
  void advance_bases() {
    const int width = tile_width(ensemble_.stride / kLanes);
    if (width == 1) advance_tile<1, true>(0);
    if (width == 2) advance_tile<2, true>(0);
    if (width == 4) advance_tile<4, false>(0);
    if (width != 8) return;
    size_t column = 0;
    for (; column + 8 * kLanes <= ensemble_.stride; column += 8 * kLanes) advance_tile<8, true>(column);
    if (column < ensemble_.stride) advance_tile<8, false>(column);
  }

  /// One update at a time, on as many replicates as fill the strands.
  /// Unless `Whole`, strands past the last vector repeat it, and store the same numbers again.
  template <int Width, bool Whole>
  HWY_NOINLINE void advance_tile(size_t column) {
    size_t at[Width];
    TWINSGD_UNROLL
    for (int v = 0; v < Width; ++v)
      at[v] = Whole ? v * kLanes : std::min<size_t>(v * kLanes, ensemble_.stride - column - kLanes);
    constexpr int kReplicates = kStrands / Width;
    const size_t stride = ensemble_.stride;
    const StateArrays<Sum> w{ensemble_.w.data() + column, ensemble_.w_carry.data() + column};
    const u32* offsets = ensemble_.offsets_of(0);
    V curvature[Width];
    State<V> state[kStrands];
    const Real* table[kReplicates];
    TWINSGD_UNROLL
    for (int v = 0; v < Width; ++v) curvature[v] = V::load(&ensemble_.tables.curvature[column + at[v]]);
    TWINSGD_UNROLL
    for (int s = 0; s < kStrands; ++s) {
      table[s / Width] = ensemble_.table[s / Width] + column;
      state[s] = w.load(s / Width * stride + at[s % Width]);
    }
    for (int i = 0, steps = ensemble_.block_draws; i < steps; ++i) {
      const V eta(etas_[i]);
      TWINSGD_UNROLL
      for (int s = 0; s < kStrands; ++s) {
        const V z = V::load(table[s / Width] + offsets[s / Width * Ensemble<Real>::kOffsetStride + i] +
                            at[s % Width]);
        Sum::accept(state[s], fused_sgd_step(Sum::origin(state[s]), state[s].value, z,
                                             eta * curvature[s % Width], eta));
      }
    }
    TWINSGD_UNROLL
    for (int s = 0; s < kStrands; ++s) w.store(s / Width * stride + at[s % Width], state[s]);
  }

  /// Row m of one_minus_decay_ is 1 - the product of (1 - rate) over the block's last m updates. Keeping the
  /// complement, not the product, holds its digits when the rates are tiny.
  void tabulate() {
    const int steps = ensemble_.block_draws;
    const size_t stride = ensemble_.stride;
    for (int m = 1; m <= steps; ++m) {
      const V eta(etas_[steps - m]);
      for (size_t j = 0; j < stride; j += kLanes) {
        const V forgotten = V::load(&one_minus_decay_[(m - 1) * stride + j]);
        mul_add(eta * V::load(&ensemble_.tables.curvature[j]), V(Real(1)) - forgotten, forgotten)
            .store(&one_minus_decay_[m * stride + j]);
      }
    }
  }

  void advance_twins() {
    const size_t stride = ensemble_.stride;
    const StateArrays<Sum> deltas{ensemble_.deltas.data(), ensemble_.delta_carry.data()};
    const Real* whole = &one_minus_decay_[ensemble_.block_draws * stride];
    for (size_t t = 0; t < ensemble_.twins.size(); ++t) {
      if (ensemble_.twins[t].mass == 0) continue;
      for (size_t j = 0; j < stride; j += kLanes) {
        State<V> delta = deltas.load(t * stride + j);
        Sum::accept(delta, neg_mul_add(V::load(whole + j), delta.value, Sum::origin(delta)));
        deltas.store(t * stride + j, delta);
      }
    }
    for (const Hit& hit : ensemble_.hits) {
      const Twin& twin = ensemble_.twin(hit.replicate, hit.twin);
      const Real* z = ensemble_.twin_samples[hit.replicate] + twin.original * stride;
      const Real* other = ensemble_.twin_samples[hit.replicate] + twin.replacement * stride;
      const Real* forgotten = &one_minus_decay_[(ensemble_.block_draws - 1 - hit.step) * stride];
      const size_t at = ensemble_.delta_at(hit.replicate, hit.twin);
      const V eta(etas_[hit.step]);
      for (size_t j = 0; j < stride; j += kLanes) {
        const V jump = eta * (V::load(other + j) - V::load(z + j));
        State<V> delta = deltas.load(at + j);
        Sum::accept(delta, Sum::origin(delta) + neg_mul_add(V::load(forgotten + j), jump, jump));
        deltas.store(at + j, delta);
      }
    }
  }

  Ensemble<Real>& ensemble_;
  BlockSteps<Real> etas_;
  std::optional<ConstantStepBase<Sum>> constant_base_;
  Buffer<Real> one_minus_decay_;
};

bool quadratic_sgd_accepts(const Problem& problem) {
  return problem.space->model.is<Quadratic>() && problem.method.is_plain_sgd();
}

template <class Real>
EnsembleShape quadratic_sgd_shape(const Problem& problem, size_t stride, u64) {
  // A constant step needs no second replicate to keep the core busy, and one sample fits a smaller cache.
  const bool constant = problem.schedule.constant_on(0, problem.steps());
  const int size = constant ? 1 : kStrands / tile_width(stride / Pack<Real>::kLanes);
  if (!problem.asks_risk()) return {size, {}};
  return {size, layout_of<Real>(problem, stride, size, constant ? strip_width<Real>(problem.space->d) : 0)};
}

}  // namespace

template <class Real>
StepperEntry<Real> quadratic_sgd_stepper() {
  return {quadratic_sgd_accepts, quadratic_sgd_shape<Real>, make_for_summation<QuadraticSgd, Real>};
}

template StepperEntry<float> quadratic_sgd_stepper();
template StepperEntry<double> quadratic_sgd_stepper();

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
