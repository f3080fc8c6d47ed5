// Central moments of the replicates' values, which are all that a back end returns.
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
  double absolute_sum = 0;
};

/// Two passes in index order, so that the result depends on nothing but the values. Each of the `count` is
/// the mean of `group` neighbours.
TWINSGD_HD Moments summarize(const double* values, int count, std::size_t stride, int group = 1,
                             double divergence_limit = kDivergenceLimit) {
  const auto value_at = [=](std::size_t i) {
    double sum = values[i * group * stride];
    for (int member = 1; member < group; ++member) sum += values[(i * group + member) * stride];
    return group == 1 ? sum : sum / group;
  };
  const double first = value_at(0);
  Moments moments;
  moments.count = count;
  double offsets = 0;
  bool diverged = false;
  for (int i = 0; i < count; ++i) {
    const double value = value_at(i);
    offsets += value - first;
    moments.absolute_sum += abs_of(value);
    diverged |= !(abs_of(value) <= divergence_limit);
  }
  moments.mean = diverged ? same_bits<double>(u64(0x7FF8) << 48) : first + offsets / count;
  for (int i = 0; i < count; ++i) {
    const double deviation = value_at(i) - moments.mean;
    moments.m2 += deviation * deviation;
    moments.m3 += deviation * deviation * deviation;
  }
  return moments;
}

/// summarize() of the values less their `corrections`, if there are any, which it overwrites. With
/// `sums_squares`, absolute_sum is that of the squares of the values themselves.
TWINSGD_HD Moments summarize_corrected(const double* values, double* corrections, bool sums_squares,
                                       int count, std::size_t stride, int group, double divergence_limit) {
  double squares = 0;
  for (std::size_t i = 0; sums_squares && i < std::size_t(count); ++i) {
    double sum = 0;
    for (std::size_t at = i * group * stride; at < (i + 1) * group * stride; at += stride) {
      sum += values[at];
      if (corrections != nullptr) corrections[at] = values[at] - corrections[at];
    }
    squares += sum * sum / (group * group);
  }
  Moments moments = summarize(sums_squares && corrections != nullptr ? corrections : values, count, stride,
                              group, divergence_limit);
  if (sums_squares) moments.absolute_sum = squares;
  return moments;
}

/// The pairwise formulas of Chan, Golub and LeVeque, and of Pebay for the third moment.
TWINSGD_HD Moments merge(const Moments& a, const Moments& b) {
  if (a.count == 0) return b;
  const double count = a.count + b.count;
  const double shift = (b.mean - a.mean) / count;
  const double cross = shift * shift * count * a.count * b.count;
  return {count, a.mean + shift * b.count, a.m2 + b.m2 + cross,
          a.m3 + b.m3 + cross * shift * (a.count - b.count) + 3 * shift * (a.count * b.m2 - b.count * a.m2),
          a.absolute_sum + b.absolute_sum};
}

/// Merges a power of two of neighbours as a balanced tree, which is how the engine's Tally would. It uses
/// `parts` as its scratch space.
TWINSGD_HD Moments merge_tree(Moments* parts, u64 count, std::size_t stride) {
  for (u64 width = 1; width < count; width *= 2) {
    for (u64 i = 0; i < count; i += 2 * width)
      parts[i * stride] = merge(parts[i * stride], parts[(i + width) * stride]);
  }
  return parts[0];
}

}  // namespace twinsgd
