// Sums each replicate's blocks of the pool, as kernels/core/sampled_risks.hpp defines.
//
// A replicate takes the same blocks at every checkpoint, so its iterates wait until several can share the
// cost of gathering the rows.
#pragma once

#include "kernels/core/measure.hpp"
#include "kernels/cpu/sample_counts.hpp"
#include "kernels/cpu/simd/pack_pair.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

template <class Real>
class BlockRisks {
  using V = PackPair<Pack<Real>>;
  static constexpr size_t kMostWaiting = 32;

 public:
  explicit BlockRisks(const Ensemble<Real>& ensemble)
      : ensemble_(ensemble),
        view_(ensemble.view),
        philox_(view_.sampler.sample_key),
        capacity_(std::min(kMostWaiting, ensemble.problem.checkpoints.size())),
        vectors_(ensemble.size * capacity_ * kSampledVectors * ensemble.stride),
        columns_(ensemble.stride * kBlockRows) {}

  /// `values` has a row of cells for each live replicate.
  void restart(u64 first, int live, double* values) {
    first_ = first;
    live_ = live;
    values_ = values;
  }

  /// The checkpoint's cells are filled in by the next flush().
  void add(int checkpoint) {
    const SampledView at = make_sampled_view(ensemble_.problem.sampled->checkpoints[checkpoint],
                                             [](const auto& vector) { return vector.data(); });
    const bool carries = ensemble_.problem.precision == Precision::kCompensated;
    for (int r = 0; r < live_; ++r) {
      for (int j = 0; j < view_.d; ++j) {
        const size_t from = r * ensemble_.stride + j;
        set_sampled_vectors(at, j, ensemble_.w[from], carries ? ensemble_.w_carry[from] : 0,
                            vectors_of(r, waiting_.size()), ensemble_.stride);
      }
    }
    waiting_.push_back({at, checkpoint, {}});
    if (waiting_.size() == capacity_) flush();
  }

  HWY_NOINLINE void flush() {
    for (int r = 0; r < live_ && !waiting_.empty(); ++r) {
      with_loss(ensemble_.problem.space->model, [&]<class Loss>(Loss) {
        for (size_t i = 0; i < waiting_.size(); ++i) {
          waiting_[i].sums = begin_sampled<Loss>(SoloTeam(), view_, waiting_[i].at,
                                                 vectors_of(r, i) + kFromCentre * ensemble_.stride);
        }
        sum_blocks<Loss>(r);
        sum_sample<Loss>(r);
      });
      for (size_t i = 0; i < waiting_.size(); ++i) {
        measure_sampled(
            SoloTeam(), view_, waiting_[i].at, vectors_of(r, i), ensemble_.stride, waiting_[i].sums,
            values_ + r * ensemble_.problem.cells() + waiting_[i].checkpoint * view_.metric_count);
      }
    }
    waiting_.clear();
  }

 private:
  struct Waiting {
    SampledView at;
    int checkpoint;
    SampledSums sums;
  };

  Real* vectors_of(int r, size_t i) {
    return &vectors_[(r * capacity_ + i) * kSampledVectors * ensemble_.stride];
  }

  template <class Loss>
  void sum_blocks(int r) {
    u32 most = 0;
    for (const Waiting& entry : waiting_)
      most = std::max({most, entry.sums.risk_blocks, entry.at.error_blocks});
    const u32 first = view_.blocks.first_of(first_ + r);
    for (u32 block = 0; block < most; ++block) {
      const size_t entries = view_.blocks.entries_of(first, block);
      gather(view_.blocks.rows + entries);
      std::copy_n(view_.blocks.weights + entries, kBlockRows, weights_);
      for (size_t i = 0; i < waiting_.size(); ++i) {
        auto& [at, checkpoint, sums] = waiting_[i];
        if (block < sums.risk_blocks)
          sums.cubic += sum_losses<Loss, false>(vectors_of(r, i), Real(sums.half)) / sums.risk_blocks;
        if (block < at.error_blocks) sums.mistakes += sum_mistakes(vectors_of(r, i), &at) / at.error_blocks;
      }
    }
  }

  template <class Loss>
  void sum_sample(int r) {
    const Problem& problem = ensemble_.problem;
    const bool losses = problem.samples_risks() && problem.asks(kGeneralizationGap);
    const bool mistakes = problem.samples_errors() && problem.split;
    for (u32 slot = 0; (losses || mistakes) && slot < problem.n; slot += kBlockRows) {
      const u32 count = std::min(kBlockRows, problem.n - slot);
      alignas(64) u32 rows[kBlockRows + 2 * kWordGroup];
      fill_rows(view_.sampler, philox_, first_ + r, slot, count, rows);
      std::fill(rows + count, rows + kBlockRows, rows[0]);
      gather(rows);
      for (u32 i = 0; i < kBlockRows; ++i) weights_[i] = i < count ? 1 : 0;
      for (size_t i = 0; i < waiting_.size(); ++i) {
        SampledSums& sums = waiting_[i].sums;
        if (losses) sums.sample_loss += sum_losses<Loss, true>(vectors_of(r, i)) / problem.n;
        if (mistakes) sums.sample_mistakes += sum_mistakes(vectors_of(r, i), nullptr) / problem.n;
      }
    }
  }

  /// Lays the rows out by coordinate, so that each lane takes one.
  HWY_NOINLINE HWY_FLATTEN void gather(const u32* rows) {
    const Tables<Real>& tables = ensemble_.tables;
    const Real* starts[kBlockRows];
    for (u32 i = 0; i < kBlockRows; ++i) {
      starts[i] = &tables.pool[rows[i] * ensemble_.stride];
      __builtin_prefetch(starts[i]);
      __builtin_prefetch(starts[i] + view_.d - 1);
    }
    for (u32 i = 0; i < kBlockRows; ++i) {
      targets_[i] = tables.unit_targets ? 1 : tables.targets[rows[i]];
      if (view_.column[kTestError] >= 0) lengths_[i] = tables.row_lengths[rows[i]];
    }
    Real* const columns = columns_.data();
    for (size_t i = 0, d = view_.d; i < kBlockRows; i += Pack<Real>::kLanes) {
      for (size_t j = 0; j < d; j += kBlockLanes<Real>)
        store_columns(starts + i, j, columns + j * kBlockRows + i, kBlockRows);
    }
  }

  /// The margins, on the gathered rows from `first`, of each vector that is named.
  template <int... Which>
  HWY_INLINE void margins(u32 first, const Real* vectors, V (&out)[kSampledVectors]) const {
    ((out[Which] = V(Real(0))), ...);
    for (int j = 0; j < view_.d; ++j) {
      const V column = V::load(&columns_[j * kBlockRows + first]);
      ((out[Which] = mul_add(column, V(vectors[Which * ensemble_.stride + j]), out[Which])), ...);
    }
  }

  template <class Loss, bool OfSample>
  HWY_NOINLINE HWY_FLATTEN double sum_losses(const Real* vectors, Real half = 0) const {
    V sum(Real(0));
    for (u32 i = 0; i < kBlockRows; i += V::kLanes) {
      V at[kSampledVectors];
      const V target = V::load(targets_ + i);
      if constexpr (OfSample) {
        margins<kCentre, kFromCentre, kFromNoiseFree>(i, vectors, at);
        sum = mul_add(V::load(weights_ + i),
                      controlled_loss<Loss>(at[kCentre], target, at[kFromCentre], at[kFromNoiseFree]), sum);
      } else {
        margins<kCentre, kFromCentre>(i, vectors, at);
        sum = mul_add(V::load(weights_ + i),
                      beyond_quadratic<Loss>(at[kCentre], target, at[kFromCentre], V(half)), sum);
      }
    }
    return sum.total();
  }

  /// Less the soft ones at the centre, if `centre` is given. Each row is held times its class.
  HWY_NOINLINE HWY_FLATTEN double sum_mistakes(const Real* vectors, const SampledView* centre) const {
    const Real* w = vectors + kWholeIterate * ensemble_.stride;
    const V tie(kTieWidth<Real> * std::sqrt(dot(w, w, ensemble_.stride)));
    V sum(Real(0));
    for (u32 i = 0; i < kBlockRows; i += V::kLanes) {
      V at[kSampledVectors];
      margins<kCentre, kWholeIterate>(i, vectors, at);
      V wrong = mistake(at[kWholeIterate], tie * V::load(lengths_ + i));
      if (centre != nullptr) wrong = wrong - soft_mistake(at[kCentre], V(Real(centre->sharpness)));
      sum = mul_add(V::load(weights_ + i), wrong, sum);
    }
    return sum.total();
  }

  const Ensemble<Real>& ensemble_;
  const ProblemView& view_;
  const Philox philox_;
  const size_t capacity_;
  u64 first_ = 0;
  int live_ = 0;
  double* values_ = nullptr;
  std::vector<Waiting> waiting_;
  Buffer<Real> vectors_;  ///< [replicate][place among those waiting][SampledVector][coordinate]
  Buffer<Real> columns_;  ///< [coordinate][gathered row]
  alignas(64) Real targets_[kBlockRows] = {}, lengths_[kBlockRows] = {}, weights_[kBlockRows] = {};
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
