// The tuned stepper for what the others leave: short rows, the warped model, and an adaptive rule with a
// dense P. It lays an ensemble out in lanes, and calls kernels/core/fused_step.hpp.
#include "kernels/cpu/common.hpp"

#include "kernels/cpu/steppers/lane_group.hpp"
#include "kernels/cpu/steppers/steppers.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {
namespace {

template <class Model, class Real>
HWY_NOINLINE HWY_FLATTEN void add_draw(const LaneGroup<Real>& shared) {
  LaneGroup<Real> group = shared;
  add_gradients<Model>(group);
}

template <class Sum, class Step, class Real>
HWY_NOINLINE HWY_FLATTEN void end_batch(const LaneGroup<Real>& shared, const ProblemView& view, u64 k) {
  using V = Pack<Real>;
  LaneGroup<Real> group = shared;
  const Method& method = view.method;
  take_step<Sum>(group, Step(method.rule_parameters, k), V(view.step_sizes.at<Real>(k)),
                 V(Real(1) / Real(method.batch)));
  if (method.averages()) update_averages<Sum>(group, V(method.average_weight<Real>(k)));
}

template <class Sum>
class LaneStepper : public Stepper {
  using Real = typename Sum::Real;
  using V = Pack<Real>;
  using Group = LaneGroup<Real>;
  static constexpr int kLanes = V::kLanes;

 public:
  explicit LaneStepper(Ensemble<Real>& ensemble)
      : ensemble_(ensemble),
        by_replicate_(ensemble.size > 1),
        vectors_(by_replicate_ ? ensemble.view.d : int(ensemble.stride / kLanes)),
        length_(size_t(vectors_) * kLanes),
        curvature_(in_every_replicate(ensemble.problem.space->curvature)),
        point_(by_replicate_ ? ensemble.stride * kLanes : 0),
        replacements_(ensemble.twin_count * (length_ + kLanes)),
        hits_(ensemble.twin_count * kLanes),
        scratch_(length_ + Group::kColumns * kLanes) {
    const Problem& problem = ensemble.problem;
    for (int part = 0; part < kParts; ++part) {
      offsets_[part] = u32(pitch_);
      // A few spare vectors keep long parts from competing for the same places in the cache.
      if (has_part(problem, part, false) || has_part(problem, part, true))
        pitch_ += vectors_ + (vectors_ > 64 ? 9 : 0);
    }
    state_.resize((1 + ensemble.twin_count) * pitch_ * kLanes);
    for (int i = 0; i < kRuleMaps; ++i) {
      const LinearMap& map = problem.space->rule_maps[i];
      diagonal_maps_[i] = in_every_replicate(map.diagonal);
      dense_maps_[i] = padded<Real>(map.dense, vectors_, vectors_, round_up(vectors_, Group::kColumns));
    }
    problem.space->model.visit([this]<class Model>(Model) { add_draw_ = add_draw<Model, Real>; });
    problem.method.rule.visit(
        [this]<class Rule>(Rule) { end_batch_ = end_batch<Sum, typename Rule::template Step<V>, Real>; });
  }

  void restart() override {
    std::fill(state_.begin(), state_.end(), 0);
    const size_t stride = ensemble_.stride;
    for (int r = 0; r < ensemble_.size; ++r) {
      for (const Part part : {kIterate, measured_part(ensemble_.view.method)}) {
        put(&ensemble_.w[r * stride], r, numbers_of(0, part));
        if (Sum::kCarry) put(&ensemble_.w_carry[r * stride], r, numbers_of(0, part + 1));
      }
      for (int t = 0; t < ensemble_.twin_count; ++t) {
        const u32 row = ensemble_.twin(r, t).replacement;
        Real* replacement = &replacements_[t * (length_ + kLanes)];
        put(ensemble_.twin_samples[r] + row * stride, r, replacement);
        if (!ensemble_.targets.empty()) replacement[length_ + r] = ensemble_.tables.targets[row];
      }
    }
  }

  void advance() override {
    ensemble_.sort_hits();
    Group group = view();
    const u32 batch = ensemble_.view.method.batch;
    u64 k = ensemble_.first_draw / batch;
    u32 place = ensemble_.first_draw % batch;
    const Hit* hit = ensemble_.hits.data();
    const Hit* const last_hit = hit + ensemble_.hits.size();
    for (int step = 0; step < ensemble_.block_draws; ++step) {
      group.point = as_vectors(by_replicate_ ? transposed_points(step) : point_of(0, step));
      if (!ensemble_.targets.empty())
        group.target = V::load(&ensemble_.targets[step * ensemble_.target_stride]);
      const Hit* const first_hit = hit;
      for (; hit != last_hit && hit->step == step; ++hit) mark(*hit, 1);
      add_draw_(group);
      for (const Hit* done = first_hit; done != hit; ++done) mark(*done, 0);
      if (++place < batch) continue;
      end_batch_(group, ensemble_.view, k++);
      place = 0;
    }
  }

  void publish() override {
    const Part part = measured_part(ensemble_.view.method);
    for (int r = 0; r < ensemble_.size; ++r) {
      get(numbers_of(0, part), r, &ensemble_.w[r * ensemble_.stride]);
      if (Sum::kCarry) get(numbers_of(0, part + 1), r, &ensemble_.w_carry[r * ensemble_.stride]);
      for (int t = 0; t < ensemble_.twin_count; ++t) {
        if (ensemble_.twin(r, t).mass != 0)
          get(numbers_of(1 + t, part), r, &ensemble_.deltas[ensemble_.delta_at(r, t)]);
      }
    }
  }

 private:
  static V* as_vectors(Real* numbers) { return reinterpret_cast<V*>(numbers); }
  static const V* as_vectors(const Real* numbers) { return reinterpret_cast<const V*>(numbers); }

  Group view() {
    const auto map = [this](int i) {
      return typename Group::Map{diagonal_maps_[i].empty() ? nullptr : as_vectors(diagonal_maps_[i].data()),
                                 dense_maps_[i].empty() ? nullptr : dense_maps_[i].data()};
    };
    return {vectors_,
            ensemble_.twin_count,
            as_vectors(state_.data()),
            pitch_,
            offsets_,
            nullptr,
            as_vectors(curvature_.data()),
            as_vectors(replacements_.data()),
            as_vectors(hits_.data()),
            {map(kToRule), map(kFromRule)},
            as_vectors(scratch_.data()),
            V(Real(0)),
            V(Real(ensemble_.view.warp))};
  }

  Real* numbers_of(int trajectory, int part) {
    return &state_[(trajectory * pitch_ + offsets_[part]) * kLanes];
  }

  /// Copy replicate r's coordinates between a row and the lanes.
  template <class T>
  void put(const T* row, int r, Real* lanes) const {
    for (int j = 0; j < ensemble_.view.d; ++j) lanes[j * ensemble_.size + r] = Real(row[j]);
  }
  void get(const Real* lanes, int r, Real* row) const {
    for (int j = 0; j < ensemble_.view.d; ++j) row[j] = lanes[j * ensemble_.size + r];
  }

  Buffer<Real> in_every_replicate(const std::vector<double>& row) const {
    Buffer<Real> lanes(row.empty() ? 0 : length_);
    for (int r = 0; r < ensemble_.size && !row.empty(); ++r) put(row.data(), r, lanes.data());
    return lanes;
  }

  void mark(const Hit& hit, Real value) {
    std::fill_n(&hits_[hit.twin * kLanes + hit.replicate], by_replicate_ ? 1 : kLanes, value);
  }

  const Real* point_of(int r, int step) const { return ensemble_.table[r] + ensemble_.offsets_of(r)[step]; }

  HWY_NOINLINE HWY_FLATTEN const Real* transposed_points(int step) {
    const Real* rows[kLanes];
    for (int r = 0; r < kLanes; ++r) rows[r] = point_of(r, step);
    Real* const out = point_.data();
    for (int j = 0, d = vectors_; j < d; j += kBlockLanes<Real>) store_columns(rows, j, out + j * kLanes);
    return out;
  }

  Ensemble<Real>& ensemble_;
  const bool by_replicate_;  ///< Whether a lane is a replicate, and not a coordinate of the only one.
  const int vectors_;
  const size_t length_;
  size_t pitch_ = 0;
  std::array<u32, kParts> offsets_{};
  Buffer<Real> curvature_, point_, replacements_, hits_, scratch_, state_;
  Buffer<Real> diagonal_maps_[kRuleMaps];
  std::vector<Real> dense_maps_[kRuleMaps];
  void (*add_draw_)(const Group&) = nullptr;
  void (*end_batch_)(const Group&, const ProblemView&, u64) = nullptr;
};

template <class Real>
EnsembleShape lane_shape(const Problem& problem, size_t stride, u64) {
  constexpr int kLanes = Pack<Real>::kLanes;
  if (problem.pool_rows() > 0) return {kLanes, {}};
  // Independent coordinates can share a vector, which saves transposing the points, if they fill a few.
  // An adaptive rule needs many more to spread the cost of each update's constants.
  const int enough = (problem.method.linear_rule(0).adaptive ? 32 : 2) * kLanes;
  const int size = problem.space->has_dense_rule_map() || problem.space->d < enough ? kLanes : 1;
  return {size, layout_of<Real>(problem, stride, size, 0)};
}

}  // namespace

template <class Real>
StepperEntry<Real> lane_stepper() {
  return {[](const Problem&) { return true; }, lane_shape<Real>, make_for_summation<LaneStepper, Real>};
}

template StepperEntry<float> lane_stepper();
template StepperEntry<double> lane_stepper();

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
