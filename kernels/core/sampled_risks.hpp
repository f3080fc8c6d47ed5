// Risks at a checkpoint from a few blocks of the pool's rows, at a cost that does not grow with the pool.
//
// Near a fixed centre c the risk at c + v is known exactly up to its quadratic term in v. Only what is left,
// which is cubic, is estimated: each replicate sums it over blocks that it draws for itself. Every row's
// weights over all blocks have the mean 1 / rows, so the estimate is unbiased. docs/methods.md has the rest.
#pragma once

#include <memory>
#include <vector>

#include "kernels/core/losses.hpp"
#include "kernels/core/random.hpp"

namespace twinsgd {

inline constexpr u32 kBlockRows = 64;

/// The pool, dealt into blocks of kBlockRows entries. A long row is in many blocks, with a small weight.
struct RowBlocks {
  std::vector<u32> rows;
  std::vector<double> weights;

  u32 count() const { return u32(rows.size() / kBlockRows); }
};

/// The risk near one point, in the simulation basis. Points of a sweep share it.
struct Expansion {
  std::vector<double> centre;
  std::vector<double> gradient, hessian;  ///< Of the mean loss, without the ridge.
  double excess_risk = 0;
  double soft_error = 0, sharpness = 0;  ///< The mean of soft_mistake() over the pool, and its argument.

  std::size_t bytes() const { return (2 * centre.size() + hessian.size()) * sizeof(double); }
};

struct SampledCheckpoint {
  std::shared_ptr<const Expansion> expansion;
  std::vector<double> noise_free;  ///< The iterate, about which the gap's control variate is linear.
  /// How many blocks a replicate takes for the risks, and for the test error. Each is 0, at every checkpoint,
  /// if the whole pool is summed instead.
  u32 risk_blocks = 0, error_blocks = 0;
};

struct SampledRisks {
  std::shared_ptr<const RowBlocks> blocks;
  std::vector<SampledCheckpoint> checkpoints;
  u32 choice = 0;  ///< Which of a replicate's draws picks its blocks. A pilot compares two.
};

/// The blocks, as kernels see them.
struct BlocksView {
  const u32* rows;
  const double* weights;
  Range count;
  Key key;
  u32 choice;

  TWINSGD_HD u32 first_of(u64 replicate) const { return draw({key, replicate}, choice, count); }
  /// Where the entries of a replicate's i-th block begin. It takes consecutive blocks.
  TWINSGD_HD std::size_t entries_of(u32 first, u32 i) const {
    return std::size_t((first + i) % count.size) * kBlockRows;
  }
};

/// One checkpoint, as kernels see it.
struct SampledView {
  const double *centre, *gradient, *hessian, *noise_free;
  double excess_risk, soft_error, sharpness;
  u32 risk_blocks, error_blocks;
};

template <class Place>
SampledView make_sampled_view(const SampledCheckpoint& at, Place&& place) {
  const Expansion& near = *at.expansion;
  return {place(near.centre),   place(near.gradient), place(near.hessian),
          place(at.noise_free), near.excess_risk,     near.soft_error,
          near.sharpness,       at.risk_blocks,       at.error_blocks};
}

// What one row adds. `margin` is the row's at the centre, and `shift` its change from there to the iterate.

/// `half` is 1/2, or 0 to leave the quadratic term in.
template <class Loss, class V>
TWINSGD_HD V beyond_quadratic(const V& margin, const V& target, const V& shift, const V& half) {
  const Anchor<V> anchor = Loss::anchor(margin, target);
  return neg_mul_add(half * Loss::curvature(anchor), shift * shift, Loss::remainder(anchor, shift));
}

/// The row's loss, less what its gradient predicts for the noise-free iterate. `noise` is the change of its
/// margin from that iterate.
template <class Loss, class V>
TWINSGD_HD V controlled_loss(const V& margin, const V& target, const V& shift, const V& noise) {
  const Anchor<V> anchor = Loss::anchor(margin, target);
  return neg_mul_add(anchor.residual, noise, Loss::remainder(anchor, shift));
}

/// A mistake at the centre, with a steep ramp for the step, so that rounding cannot change its mean.
template <class V>
TWINSGD_HD V soft_mistake(const V& agreement, const V& sharpness) {
  return constant<V>(0.5) - clamp_size(sharpness * agreement, 0.5);
}

/// half_mistakes() / 2, on lanes.
template <class V>
TWINSGD_HD V mistake(const V& agreement, const V& tie) {
  const V zero = constant<V>(0);
  return pick(tie < agreement, zero, pick(agreement < zero - tie, constant<V>(1), constant<V>(0.5)));
}

/// How one replicate's risk is split at a checkpoint, and its means over its blocks and its own sample.
struct SampledSums {
  double quadratic = 0;  ///< The term that is known.
  double half = 0.5;     ///< For beyond_quadratic().
  u32 risk_blocks = 0;
  double cubic = 0;            ///< Of beyond_quadratic().
  double mistakes = 0;         ///< Of mistake() less soft_mistake().
  double sample_loss = 0;      ///< Of controlled_loss(), for the gap.
  double sample_mistakes = 0;  ///< Of mistake(), for a split.
};

/// The vectors of one replicate that rows are multiplied by.
enum SampledVector {
  kCentre,
  kFromCentre,     ///< The iterate less the centre.
  kFromNoiseFree,  ///< The iterate less the noise-free one.
  kWholeIterate,
  kSampledVectors
};

/// Fills in coordinate j of each, where they are `stride` apart.
template <class Real>
TWINSGD_HD void set_sampled_vectors(const SampledView& at, int j, Real w, double carry, Real* vectors,
                                    std::size_t stride) {
  vectors[kCentre * stride + j] = Real(at.centre[j]);
  vectors[kFromCentre * stride + j] = Real(w - at.centre[j] + carry);
  vectors[kFromNoiseFree * stride + j] = Real(w - at.noise_free[j] + carry);
  vectors[kWholeIterate * stride + j] = w;
}

}  // namespace twinsgd
