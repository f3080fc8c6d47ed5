// The tuned stepper for batches, momentum, averages and adaptive rules, with a run's coordinates across the
// lanes. A gradient is curvature * x - residual * row. On the quadratic the residual is 1.
//
// A twin joins the runs with the block that first hits it.
#include "kernels/cpu/common.hpp"

#include "kernels/cpu/steppers/row_passes.hpp"
#include "kernels/cpu/steppers/steppers.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {
namespace {

/// A batch is taken so many draws at a time.
constexpr u32 kLongestStretch = 32;

template <class Loss, class Real>
Real residual_of(Real margin, Real target) {
  return Loss::link(margin, target).residual;
}

size_t vectors_of_a_coordinate(const Problem& problem) {
  size_t count = 0;
  for (int part = 0; part < kParts; ++part)
    count += part != kGradient && has_part(problem, part, true) ? 1 : 0;
  return count;
}

template <class Sum>
class RowStepper : public Stepper {
  using Real = typename Sum::Real;
  using V = Pack<Real>;
  using Passes = RowPasses<Real>;
  static constexpr int kLanes = V::kLanes;
  static constexpr size_t kCarries = Sum::kCarry ? 2 : 1;

 public:
  explicit RowStepper(Ensemble<Real>& ensemble)
      : ensemble_(ensemble),
        batch_(ensemble.view.method.batch),
        stride_(ensemble.stride),
        parts_(vectors_of_a_coordinate(ensemble.problem)),
        measured_(ensemble.view.method.averages() ? parts_ - kCarries : 0),
        runs_(ensemble.size + ensemble.twins.size()),
        run_of_twin_(ensemble.twins.size()),
        items_(round_up<size_t>(runs_.size() * std::min(batch_, kLongestStretch), kLanes) + 2 * kLanes),
        states_(runs_.size() * parts_ * stride_),
        sums_(runs_.size() * stride_),
        of_items_((kLanes + 4) * items_),
        base_terms_(ensemble.size * Passes::kBaseTerms * stride_) {
    const Space& space = *ensemble.problem.space;
    for (int i = 0; i < kRuleMaps; ++i) {
      maps_[i].assign(stride_, 1);
      std::ranges::copy(space.rule_maps[i].diagonal, maps_[i].begin());
    }
    Real* const numbers = &of_items_[kLanes * items_];
    at_ = {runs_.data(),
           ensemble.size,
           0,
           stride_,
           parts_,
           reinterpret_cast<V*>(states_.data()),
           sums_.data(),
           reinterpret_cast<V*>(of_items_.data()),
           numbers,
           numbers + items_,
           numbers + 2 * items_,
           numbers + 3 * items_,
           reinterpret_cast<V*>(base_terms_.data()),
           ensemble.tables.curvature.data(),
           {maps_[kToRule].data(), maps_[kFromRule].data()}};
    with_loss(space.model, [this]<class Loss>(Loss) {
      link_ = Passes::template link<Loss>;
      residual_ = residual_of<Loss, Real>;
    });
    ensemble.view.method.rule.visit(
        [this]<class Rule>(Rule) { move_ = Passes::template move<Sum, typename Rule::template Step<V>>; });
  }

  void restart() override {
    std::fill(run_of_twin_.begin(), run_of_twin_.end(), 0);
    at_.count = 0;
    for (int r = 0; r < ensemble_.size; ++r) {
      add_run(r);
      for (const size_t part : {size_t(0), measured_}) {
        put(&ensemble_.w[r * stride_], r, part);
        if (Sum::kCarry) put(&ensemble_.w_carry[r * stride_], r, part + 1);
      }
    }
  }

  void advance() override {
    ensemble_.sort_hits();
    for (const Hit& hit : ensemble_.hits) {
      if (run_of(hit) == 0) add_twin(hit);
    }
    u64 k = ensemble_.first_draw / batch_;
    u32 place = ensemble_.first_draw % batch_;
    const Hit* hit = ensemble_.hits.data();
    const Hit* const last_hit = hit + ensemble_.hits.size();
    for (at_.step = 0; at_.step < ensemble_.block_draws; at_.step += at_.draws) {
      at_.draws = int(std::min({batch_ - place, u32(ensemble_.block_draws - at_.step), kLongestStretch}));
      find_residuals();
      const Hit* const first_hit = hit;
      // A twin that is hit has no term of the base's row.
      for (; hit != last_hit && hit->step < at_.step + at_.draws; ++hit)
        residual_at(*hit, run_of(*hit)) = -residual_at(*hit, hit->replicate);
      if (batch_ > 1) Passes::sum_rows(at_, 0, at_.count, place > 0);
      for (const Hit* each = first_hit; each != hit; ++each) add_replacement(*each);
      if ((place += at_.draws) < batch_) continue;
      move_(at_, ensemble_.view, k++);
      place = 0;
      for (const Hit* each = first_hit; each != hit; ++each) runs_[run_of(*each)].summed = batch_ > 1;
    }
  }

  void publish() override {
    for (int r = 0; r < ensemble_.size; ++r) {
      get(r, measured_, &ensemble_.w[r * stride_]);
      if (Sum::kCarry) get(r, measured_ + 1, &ensemble_.w_carry[r * stride_]);
    }
    for (size_t t = 0; t < run_of_twin_.size(); ++t) {
      if (run_of_twin_[t] != 0) get(run_of_twin_[t], measured_, &ensemble_.deltas[t * stride_]);
    }
  }

 private:
  int& run_of(const Hit& hit) {
    return run_of_twin_[size_t(hit.replicate) * ensemble_.twin_count + hit.twin];
  }
  Real& residual_at(const Hit& hit, int run) { return at_.residuals[run * at_.draws + hit.step - at_.step]; }

  void put(const Real* row, int run, size_t part) {
    for (size_t v = 0; v * kLanes < stride_; ++v)
      at_.state(run)[v * parts_ + part] = V::load(row + v * kLanes);
  }
  void get(int run, size_t part, Real* row) const {
    for (size_t v = 0; v * kLanes < stride_; ++v) at_.state(run)[v * parts_ + part].store(row + v * kLanes);
  }

  int add_run(int r) {
    const int run = at_.count++;
    runs_[run] = {ensemble_.table[r], ensemble_.offsets_of(r), r, batch_ > 1};
    std::fill_n(&states_[run * parts_ * stride_], parts_ * stride_, 0);
    std::fill_n(&sums_[run * stride_], stride_, 0);
    return run;
  }

  void add_twin(const Hit& hit) {
    using Step = Adaptive::Step<V>;
    const int run = run_of(hit) = add_run(hit.replicate);
    for (size_t v = 0; ensemble_.view.method.rule.template is<Adaptive>() && v * kLanes < stride_; ++v)
      at_.state(run)[v * parts_ + kCarries + Step::kOwnSquares] =
          at_.state(hit.replicate)[v * parts_ + kCarries + Step::kSquares];
  }

  void find_residuals() {
    if (link_ == nullptr) {
      Real* const of_twins = std::fill_n(at_.residuals, at_.bases * at_.draws, 1);
      std::fill(of_twins, at_.residuals + at_.count * at_.draws, 0);
      return;
    }
    if (batch_ > 1 || at_.step == 0) Passes::multiply(at_);
    for (int run = 0; !ensemble_.tables.unit_targets && run < at_.count; ++run) {
      const Real* targets = &ensemble_.targets[at_.step * ensemble_.target_stride + runs_[run].replicate];
      for (int i = 0; i < at_.draws; ++i)
        at_.targets[run * at_.draws + i] = targets[i * ensemble_.target_stride];
    }
    link_(at_);
  }

  void add_replacement(const Hit& hit) {
    const int run = run_of(hit);
    if (!std::exchange(runs_[run].summed, true)) Passes::sum_rows(at_, run, run + 1, false);
    const u32 row = ensemble_.twin(hit.replicate, hit.twin).replacement;
    const Real* other = ensemble_.twin_samples[hit.replicate] + row * stride_;
    V residual(Real(1));
    if (link_ != nullptr) {
      V product(Real(0));
      for (size_t v = 0; v * kLanes < stride_; ++v)
        product = mul_add(at_.state(run)[v * parts_] + at_.state(hit.replicate)[v * parts_],
                          V::load(other + v * kLanes), product);
      residual = V(residual_(product.total(), ensemble_.tables.targets[row]));
    }
    Real* sums = &sums_[run * stride_];
    for (size_t j = 0; j < stride_; j += kLanes)
      mul_add(residual, V::load(other + j), V::load(sums + j)).store(sums + j);
  }

  Ensemble<Real>& ensemble_;
  const u32 batch_;
  const size_t stride_, parts_, measured_;
  std::vector<RowRun<Real>> runs_;
  std::vector<int> run_of_twin_;  ///< 0 until it is hit.
  const size_t items_;
  Buffer<Real> states_, sums_, of_items_, base_terms_, maps_[kRuleMaps];
  Passes at_{};
  void (*link_)(Passes) = nullptr;  ///< Null for the quadratic.
  Real (*residual_)(Real margin, Real target) = nullptr;
  void (*move_)(Passes, const ProblemView&, u64) = nullptr;
};

/// A row of one vector or less is faster with a replicate in each lane.
bool rows_accepts(const Problem& problem) {
  return problem.space->d > Pack<float>::kLanes && !problem.space->model.is<Warped>() &&
         !problem.space->has_dense_rule_map();
}

/// Enough replicates to keep the links busy, while their states fit the first-level cache.
template <class Real>
EnsembleShape rows_shape(const Problem& problem, size_t stride, u64 replicates) {
  constexpr size_t kItems = 256, kBytes = 32 << 10;
  const size_t runs = 1 + problem.twins;
  const size_t most = std::min(kItems / (runs * std::min(problem.method.batch, kLongestStretch)),
                               kBytes / (runs * vectors_of_a_coordinate(problem) * stride * sizeof(Real)));
  const bool pool = problem.pool_rows() > 0;
  const int size = int(std::clamp<u64>(std::min<u64>(std::bit_floor(most), replicates), 1, pool ? 32 : 4));
  return {size, pool ? TableLayout() : layout_of<Real>(problem, stride, size, 0)};
}

}  // namespace

template <class Real>
StepperEntry<Real> row_stepper() {
  return {rows_accepts, rows_shape<Real>, make_for_summation<RowStepper, Real>};
}

template StepperEntry<float> row_stepper();
template StepperEntry<double> row_stepper();

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
