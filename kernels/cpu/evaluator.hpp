// Measures a batch at a checkpoint.
#pragma once

#include "kernels/core/sample_fit.hpp"
#include "kernels/cpu/feeder.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

template <class Model, class Update>
class Evaluator {
  using Real = typename Update::Real;
  using V = Twice<Pack<Real>>;
  using Fit = SampleFit<SoloTeam, Real>;
  static constexpr size_t kTile = 256;

 public:
  Evaluator(const Batch<Real>& batch, const Feeder<Model, Real>& feeder)
      : batch_(batch), feeder_(feeder), sums_(batch.size), fit_gains_(batch.size), scratch_(batch.view.d) {
    const Problem& problem = batch.problem;
    for (int i = 0; i < kNorms; ++i) mapped_[i].resize(problem.asks_dense_norm(i) ? batch.deltas.size() : 0);
    if constexpr (Model::kPool) {
      offsets_.resize(batch.w.size());
      shifts_.resize(batch.size * kTile);
      if (problem.asks(kEmpiricalExcessRisk))
        scratch_.resize(Fit::kVectors * batch.view.d + problem.pool_rows());
    }
  }

  void restart(int live, const Control& control) {
    live_ = live;
    if (!Model::kPool || !batch_.problem.asks(kEmpiricalExcessRisk)) return;
    for (int r = 0; r < live && !control.stop; ++r) {
      fit_gains_[r] = Fit{team_,
                          batch_.view,
                          batch_.tables.pool.data(),
                          batch_.stride,
                          batch_.problem.space->inverse_hessian.data(),
                          feeder_.counts(r),
                          scratch_.data()}
                          .gain();
    }
  }

  /// `values` has a row of cells for each live replicate.
  void evaluate(int checkpoint, double* values) {
    const size_t stride = batch_.stride;
    for (int i = 0; i < kNorms; ++i) {
      if (mapped_[i].empty()) continue;
      batch_.tables.factor[i].multiply(batch_.deltas.data(), stride, size_t(live_) * batch_.twin_count,
                                       mapped_[i].data(), stride, stride);
    }
    if (Model::kPool && batch_.problem.asks_risk()) sum_over_pool(checkpoint);
    for (int r = 0; r < live_; ++r) {
      const size_t deltas = batch_.delta_at(r, 0);
      Replicate<Real> replicate{stride,
                                &batch_.w[r * stride],
                                Update::kCarry ? &batch_.w_carry[r * stride] : nullptr,
                                batch_.deltas.data() + deltas,
                                {},
                                batch_.twins.data() + r * batch_.twin_count,
                                batch_.special[r],
                                sums_[r],
                                fit_gains_[r],
                                scratch_.data()};
      for (int i = 0; i < kNorms; ++i)
        replicate.mapped[i] = mapped_[i].empty() ? nullptr : &mapped_[i][deltas];
      measure<Model>(team_, batch_.view, replicate, checkpoint, values + r * batch_.problem.cells());
    }
  }

 private:
  void sum_over_pool(int checkpoint) {
    const size_t stride = batch_.stride;
    const size_t rows = batch_.problem.pool_rows();
    for (int r = 0; r < live_; ++r) {
      sums_[r] = {};
      for (int j = 0; j < batch_.view.d; ++j) {
        const size_t at = r * stride + j;
        offsets_[at] =
            Real(batch_.w[at] - batch_.view.optimum[j] + (Update::kCarry ? batch_.w_carry[at] : 0));
      }
    }
    const bool of_sample = batch_.problem.asks_of_sample();
    for (size_t first = 0; first < rows; first += kTile) {
      const size_t count = std::min(kTile, rows - first);
      batch_.tables.pool_columns.multiply(offsets_.data(), stride, live_, shifts_.data(), kTile,
                                          round_up<size_t>(count, V::kLanes), first);
      if (batch_.view.control != nullptr)
        std::copy_n(batch_.view.control + checkpoint * rows + first, count, control_);
      std::fill(control_ + count, control_ + kTile, 0);
      for (int r = 0; r < live_; ++r) {
        if (of_sample) sum_tile<true>(r, first, count);
        if (!of_sample) sum_tile<false>(r, first, count);
      }
    }
  }

  template <bool OfSample>
  void sum_tile(int r, size_t first, size_t count) {
    const size_t spacing = batch_.tables.pool_stride;
    const V zero(Real(0));
    const V pool_share(Real(1.0 / batch_.problem.pool_rows()));
    const V per_point(Real(1.0 / batch_.problem.n));
    PoolSums<V> sums{zero, zero, zero};
    for (size_t i = 0; i < count; i += V::kLanes) {
      const Real* at = &batch_.tables.anchors[first + i];
      const Logistic::Anchor<V> anchor{V::load(at), V::load(at + spacing), V::load(at + 2 * spacing),
                                       V::load(at + 3 * spacing)};
      const V shift = V::load(&shifts_[r * kTile + i]);
      if constexpr (OfSample) {
        const V share = per_point * V::load_integers(feeder_.counts(r) + first + i);
        sums.add_all(anchor, shift, pool_share, share, V::load(control_ + i));
      } else {
        sums.add_risk(anchor, shift);
      }
    }
    sums_[r].remainder += sums.remainder.total();
    sums_[r].sample += sums.sample.total();
    sums_[r].difference += sums.difference.total();
  }

  const Batch<Real>& batch_;
  const Feeder<Model, Real>& feeder_;
  SoloTeam team_;
  int live_ = 0;
  std::vector<PoolSums<double>> sums_;
  std::vector<double> fit_gains_;
  Buffer<double> scratch_;
  Buffer<Real> mapped_[kNorms], offsets_, shifts_;
  Real control_[kTile] = {};
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
