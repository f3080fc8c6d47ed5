// The reducer that keeps the moments of the replicates' values.
#pragma once

#include <cstddef>

#include "kernels/core/lane.hpp"

namespace twinsgd {

inline constexpr double kDivergenceLimit = 1e30;

struct Moments {
  double count = 0;
  double mean = 0;  ///< NaN if any replicate diverged.
  double m2 = 0;
  double m3 = 0;
  /// Of the values before any control variate. They tell how many replicates carry the mean.
  double absolute_sum = 0, square_sum = 0;
};

/// A stepper's output, as [replicate][cell].
struct Observations {
  const double* values;
  const double* corrections;  ///< To be taken off them. Null without a control variate.
  std::size_t replicates, cells;
};

struct MomentsReducer {
  int chunk = 1;  ///< Replicates that are reduced together.
  int group = 1;  ///< Neighbouring replicates whose mean counts as one value. It divides `chunk`.
  double divergence_limit = kDivergenceLimit;  ///< A larger value marks its cell as diverged.

  /// Entry `place` of [chunk][cell]. Two passes in index order, so that it depends on nothing but the values.
  TWINSGD_HD Moments summarize(const Observations& all, std::size_t place) const {
    const std::size_t start = place / all.cells * chunk;
    const int count = int(min_of<std::size_t>(chunk, all.replicates - start)) / group;
    const auto of_group = [&](const double* numbers, int i) {
      if (numbers == nullptr) return 0.0;
      numbers += (start + std::size_t(i) * group) * all.cells + place % all.cells;
      double sum = numbers[0];
      for (int member = 1; member < group; ++member) sum += numbers[member * all.cells];
      return group == 1 ? sum : sum / group;
    };
    const double first = of_group(all.values, 0) - of_group(all.corrections, 0);
    Moments moments{double(count)};
    double offsets = 0;
    bool diverged = false;
    for (int i = 0; i < count; ++i) {
      const double uncorrected = of_group(all.values, i);
      const double value = uncorrected - of_group(all.corrections, i);
      offsets += value - first;
      moments.absolute_sum += abs_of(uncorrected);
      moments.square_sum += uncorrected * uncorrected;
      diverged |= !(abs_of(value) <= divergence_limit);
    }
    moments.mean = diverged ? quiet_nan() : first + offsets / count;
    for (int i = 0; i < count; ++i) {
      const double deviation = of_group(all.values, i) - of_group(all.corrections, i) - moments.mean;
      moments.m2 += deviation * deviation;
      moments.m3 += deviation * deviation * deviation;
    }
    return moments;
  }
};

/// The pairwise formulas of Chan, Golub and LeVeque, and of Pebay for the third moment.
TWINSGD_HD Moments merge(const Moments& a, const Moments& b) {
  if (a.count == 0) return b;
  const double count = a.count + b.count;
  const double shift = (b.mean - a.mean) / count;
  const double cross = shift * shift * count * a.count * b.count;
  return {count,
          a.mean + shift * b.count,
          a.m2 + b.m2 + cross,
          a.m3 + b.m3 + cross * shift * (a.count - b.count) + 3 * shift * (a.count * b.m2 - b.count * a.m2),
          a.absolute_sum + b.absolute_sum,
          a.square_sum + b.square_sum};
}

/// Merges a power of two of neighbours as a balanced tree, which is how the engine's MergeTree would. It uses
/// `parts` as its scratch space.
TWINSGD_HD Moments merge_tree(Moments* parts, u64 count, std::size_t stride) {
  for (u64 width = 1; width < count; width *= 2) {
    for (u64 i = 0; i < count; i += 2 * width)
      parts[i * stride] = merge(parts[i * stride], parts[(i + width) * stride]);
  }
  return parts[0];
}

}  // namespace twinsgd
