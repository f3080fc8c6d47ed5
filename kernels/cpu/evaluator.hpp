// Measures a batch at a checkpoint.
#pragma once

#include <optional>

#include "kernels/core/sample_fit.hpp"
#include "kernels/cpu/feeder.hpp"
#include "kernels/cpu/pool_risks.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

template <class Model, class Update>
class Evaluator {
  using Real = typename Update::Real;
  using Fit = SampleFit<SoloTeam, Real>;

 public:
  Evaluator(const Batch<Real>& batch, const Feeder<Model, Real>& feeder)
      : batch_(batch), feeder_(feeder), fit_gains_(batch.size), scratch_(batch.view.d) {
    const Problem& problem = batch.problem;
    for (int i = 0; i < kNorms; ++i) mapped_[i].resize(problem.asks_dense_norm(i) ? batch.deltas.size() : 0);
    if constexpr (Model::kPool) {
      if (problem.asks_risk()) risks_.emplace(batch);
      if (problem.asks(kEmpiricalExcessRisk))
        scratch_.resize(kFitVectors * batch.view.d + problem.pool_rows());
    }
  }

  /// `values` has a row of cells for each live replicate.
  void restart(int live, double* values, const Control& control) {
    live_ = live;
    values_ = values;
    if (!Model::kPool || !batch_.problem.asks(kEmpiricalExcessRisk)) return;
    for (int r = 0; r < live; ++r) {
      const Fit fit{team_,
                    batch_.view,
                    batch_.tables.pool.data(),
                    batch_.stride,
                    batch_.problem.space->inverse_hessian().data(),
                    feeder_.counts(r),
                    scratch_.data()};
      FitProgress progress{};
      while (progress.phase != FitProgress::kDone && !control.stop) fit.advance(progress, kRowsAtOnce);
      fit_gains_[r] = progress.gain;
    }
  }

  void evaluate(int checkpoint) {
    const size_t stride = batch_.stride;
    for (int i = 0; i < kNorms; ++i) {
      if (mapped_[i].empty()) continue;
      batch_.tables.factor[i].multiply(batch_.deltas.data(), stride, size_t(live_) * batch_.twin_count,
                                       mapped_[i].data(), stride, stride);
    }
    for (int r = 0; r < live_; ++r) {
      const size_t deltas = batch_.delta_at(r, 0);
      Replicate<Real> replicate{stride,
                                &batch_.w[r * stride],
                                Update::kCarry ? &batch_.w_carry[r * stride] : nullptr,
                                batch_.deltas.data() + deltas,
                                {},
                                batch_.twins.data() + r * batch_.twin_count,
                                batch_.special[r],
                                {},
                                fit_gains_[r],
                                scratch_.data()};
      for (int i = 0; i < kNorms; ++i)
        replicate.mapped[i] = mapped_[i].empty() ? nullptr : &mapped_[i][deltas];
      double* values = values_ + r * batch_.problem.cells();
      measure<Model>(team_, batch_.view, replicate, checkpoint, values);
      if constexpr (Model::kPool) {
        if (risks_)
          risks_->add(r, checkpoint, Update::kCarry, feeder_.counts(r),
                      values + checkpoint * batch_.view.metric_count);
      }
    }
  }

  /// Completes the values, after the last checkpoint.
  void finish() {
    if constexpr (Model::kPool) {
      if (risks_) risks_->flush();
    }
  }

 private:
  static constexpr u32 kRowsAtOnce = 1 << 14;

  const Batch<Real>& batch_;
  const Feeder<Model, Real>& feeder_;
  SoloTeam team_;
  int live_ = 0;
  double* values_ = nullptr;
  std::optional<PoolRisks<Real>> risks_;
  std::vector<double> fit_gains_;
  Buffer<double> scratch_;
  Buffer<Real> mapped_[kNorms];
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
