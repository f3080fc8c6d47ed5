// Measures an ensemble at a checkpoint.
#pragma once

#include <optional>

#include "kernels/core/sample_fit.hpp"
#include "kernels/cpu/block_risks.hpp"
#include "kernels/cpu/pool_risks.hpp"
#include "kernels/cpu/test_errors.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

template <class Model, class Real>
HWY_NOINLINE void measure_alone(const ProblemView& view, const Replicate<Real>& at, int checkpoint,
                                double* values) {
  measure<Model>(SoloTeam(), view, at, checkpoint, values);
}

template <class Real>
class Evaluator {
 public:
  explicit Evaluator(const Ensemble<Real>& ensemble)
      : ensemble_(ensemble),
        counts_(ensemble.problem, ensemble.view.sampler, ensemble.size, ensemble.tables.pool_stride),
        fit_gains_(ensemble.size),
        scratch_(replicate_scratch_size(ensemble.problem)) {
    const Problem& problem = ensemble.problem;
    for (int i = 0; i < kNorms; ++i)
      mapped_[i].resize(problem.asks_dense_norm(i) ? ensemble.deltas.size() : 0);
    problem.space->model.visit([this]<class Model>(Model) {
      if constexpr (Model::kPool || !kNarrow) measure_ = measure_alone<Model, Real>;
    });
    if (problem.samples_risks() || problem.samples_errors()) blocks_.emplace(ensemble);
    if (problem.sums_risks()) risks_.emplace(ensemble, counts_);
    if (problem.sums_errors()) errors_.emplace(ensemble, counts_);
  }

  /// `values` has a row of cells for each live replicate.
  void restart(u64 first, int live, double* values, JobSignals& signals) {
    live_ = live;
    values_ = values;
    counts_.restart(first, live, signals);
    if (blocks_) blocks_->restart(first, live, values);
    for (int r = 0; r < live && fits_samples(ensemble_.problem); ++r)
      with_loss(ensemble_.problem.space->model,
                [&]<class Loss>(Loss) { fit_gains_[r] = fit_sample<Loss>(r, signals); });
  }

  void evaluate(int checkpoint) {
    const size_t stride = ensemble_.stride;
    const bool compensated = ensemble_.problem.precision == Precision::kCompensated;
    for (int i = 0; i < kNorms; ++i) {
      if (mapped_[i].empty()) continue;
      ensemble_.tables.factor[i].multiply(ensemble_.deltas.data(), stride,
                                          size_t(live_) * ensemble_.twin_count, mapped_[i].data(), stride,
                                          stride);
    }
    for (int r = 0; r < live_; ++r) {
      const size_t deltas = ensemble_.delta_at(r, 0);
      Replicate<Real> replicate{stride,
                                &ensemble_.w[r * stride],
                                compensated ? &ensemble_.w_carry[r * stride] : nullptr,
                                ensemble_.deltas.data() + deltas,
                                ensemble_.twins.data() + r * ensemble_.twin_count,
                                ensemble_.twin_samples[r],
                                ensemble_.tables.targets.data(),
                                fit_gains_[r],
                                scratch_.data()};
      for (int i = 0; i < kNorms; ++i)
        replicate.mapped[i] = mapped_[i].empty() ? nullptr : &mapped_[i][deltas];
      double* values = values_ + r * ensemble_.problem.cells();
      measure_(ensemble_.view, replicate, checkpoint, values);
      if (risks_) risks_->add(r, checkpoint, compensated, values + checkpoint * ensemble_.view.metric_count);
    }
    if (blocks_) blocks_->add(checkpoint);
    if (errors_) errors_->measure(live_, values_ + checkpoint * ensemble_.view.metric_count);
  }

  /// Completes the values, after the last checkpoint.
  void finish() {
    if (blocks_) blocks_->flush();
    if (risks_) risks_->flush();
  }

 private:
  static constexpr u32 kRowsAtOnce = 1 << 14;

  template <class Loss>
  HWY_NOINLINE double fit_sample(int r, const JobSignals& signals) {
    const SoloTeam team;
    const SampleFit<Loss, SoloTeam, Real> fit{team,
                                              ensemble_.view,
                                              ensemble_.tables.pool.data(),
                                              ensemble_.tables.targets.data(),
                                              ensemble_.stride,
                                              ensemble_.problem.space->inverse_hessian().data(),
                                              counts_.of(r),
                                              scratch_.data()};
    FitProgress progress{};
    while (progress.phase != FitProgress::kDone && !signals.stop) fit.advance(progress, kRowsAtOnce);
    return progress.gain;
  }

  const Ensemble<Real>& ensemble_;
  SampleCounts counts_;
  void (*measure_)(const ProblemView&, const Replicate<Real>&, int, double*) = nullptr;
  int live_ = 0;
  double* values_ = nullptr;
  std::optional<BlockRisks<Real>> blocks_;
  std::optional<PoolRisks<Real>> risks_;
  std::optional<TestErrors<Real>> errors_;
  std::vector<double> fit_gains_;
  Buffer<double> scratch_;
  Buffer<Real> mapped_[kNorms];
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
