// The task that sums each replicate's blocks of the pool, as kernels/core/sampled_risks.hpp defines. Each
// thread of a team takes whole rows.
#pragma once

#include "kernels/cuda/tasks/measure.cuh"

namespace twinsgd::gpu {

template <class Loss>
struct BlockRiskProduct : Task {
  TWINSGD_HD size_t threads(const auto& job, const Segment& segment) const {
    if (job.sampled_vectors == nullptr || segment.checkpoint < 0) return 0;
    return size_t(job.replicates) * team_of(job).width;
  }
  double cost(const auto& job, const Segment&) const {
    return (job.sampled_rows * (150.0 + 4 * job.view.d) + 3.0 * job.view.d * job.view.d) / team_of(job).width;
  }

  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Segment& segment, size_t thread) const {
    const WarpTeam team = team_of(job);
    const size_t r = thread / team.width;
    const ProblemView& view = job.view;
    const SampledView& at = job.sampled[segment.checkpoint];
    Real* vectors = job.sampled_vectors + r * kSampledVectors * job.stride;
    team.each(view.d, [&](int j) {
      const size_t from = job.base_at(r) + j;
      set_sampled_vectors(at, j, job.w[from], job.w_carry == nullptr ? 0 : job.w_carry[from], vectors,
                          job.stride);
    });
    team.sync();

    const Rows<Real> rows{job.pool, job.targets, vectors, job.stride, job.quads()};
    const u32 first = view.blocks.first_of(job.first + r);
    SampledSums sums = begin_sampled<Loss>(team, view, at, vectors + kFromCentre * job.stride);
    sums.cubic = mean_over_blocks(team, view.blocks, first, sums.risk_blocks, [&](u32 row) {
      const auto [margin, shift, unused] = rows.template margins<kCentre, kFromCentre>(row);
      return beyond_quadratic<Loss>(margin, rows.targets[row], shift, Real(sums.half));
    });
    if (at.risk_blocks > 0 && view.column[kGeneralizationGap] >= 0) {
      sums.sample_loss = mean_over_sample(team, view.sampler, job.first + r, [&](u32 row) {
        const auto [margin, shift, noise] = rows.template margins<kCentre, kFromCentre, kFromNoiseFree>(row);
        return controlled_loss<Loss>(margin, rows.targets[row], shift, noise);
      });
    }
    if (Loss::kClasses && at.error_blocks > 0) {
      const Real* w = vectors + kWholeIterate * job.stride;
      const Real tie = kTieWidth<Real> * root(Real(team_dot(team, view.d, w, w)));
      const auto mistake_on = [&](u32 row, bool less_soft) {
        const auto [centre, margin, unused] = rows.template margins<kCentre, kWholeIterate>(row);
        const Real soft = soft_mistake(rows.targets[row] * centre, Real(at.sharpness));
        return mistake(rows.targets[row] * margin, tie * job.row_lengths[row]) - (less_soft ? soft : 0);
      };
      sums.mistakes = mean_over_blocks(team, view.blocks, first, at.error_blocks,
                                       [&](u32 row) { return mistake_on(row, true); });
      if (view.sampler.split) {
        sums.sample_mistakes = mean_over_sample(team, view.sampler, job.first + r,
                                                [&](u32 row) { return mistake_on(row, false); });
      }
    }
    measure_sampled(team, view, at, vectors, job.stride, sums,
                    job.values + r * job.cells + segment.checkpoint * view.metric_count);
  }

 private:
  static constexpr int kNoVector = -1;

  template <class Real>
  struct Rows {
    const Real *pool, *targets, *vectors;
    u32 stride, quads;

    struct Margins {
      Real first, second, third;
    };

    template <int First, int Second, int Third = kNoVector>
    __device__ __forceinline__ Margins margins(u32 number) const {
      const Real* row = pool + size_t(number) * stride;
      Margins sums{};
      for (u32 j = 0; j < 4 * quads; j += 4) {
        const auto part = Quad<Real>::load(row + j);
        add<First>(part, j, sums.first);
        add<Second>(part, j, sums.second);
        if constexpr (Third != kNoVector) add<Third>(part, j, sums.third);
      }
      return sums;
    }

    template <int Which>
    __device__ __forceinline__ void add(const Quad<Real>& part, u32 j, Real& sum) const {
      const auto other = Quad<Real>::load(vectors + Which * stride + j);
      TWINSGD_UNROLL
      for (int i = 0; i < 4; ++i) sum = mul_add(part.at[i], other.at[i], sum);
    }
  };

  static TWINSGD_HD WarpTeam team_of(const auto& job) { return WarpTeam::for_items(job.stride, 2); }

  template <class OfRow>
  static __device__ __forceinline__ double mean_over_blocks(const WarpTeam& team, const BlocksView& blocks,
                                                            u32 first, u32 count, OfRow of_row) {
    if (count == 0) return 0;
    double sum = 0;
    for (u32 block = 0; block < count; ++block) {
      const size_t entries = blocks.entries_of(first, block);
      decltype(of_row(0)) part = 0;
      TWINSGD_NO_UNROLL
      for (u32 i = team.rank(); i < kBlockRows; i += team.width)
        part += decltype(part)(blocks.weights[entries + i]) * of_row(blocks.rows[entries + i]);
      sum += part;
    }
    return team.total(sum) / count;
  }

  template <class OfRow>
  static __device__ __forceinline__ double mean_over_sample(const WarpTeam& team, const Sampler& sampler,
                                                            u64 replicate, OfRow of_row) {
    const u32 n = sampler.shape.slots.size;
    double sum = 0;
    TWINSGD_NO_UNROLL
    for (u32 slot = team.rank(); slot < n; slot += team.width) sum += of_row(sampler.row_at(replicate, slot));
    return team.total(sum) / n;
  }
};

}  // namespace twinsgd::gpu
