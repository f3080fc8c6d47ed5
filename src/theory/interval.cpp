#include "theory/interval.hpp"

#include <boost/math/distributions/students_t.hpp>

#include "twinsgd/results.hpp"

namespace twinsgd {

namespace {

using InDouble = boost::math::policies::policy<boost::math::policies::promote_double<false>>;

}  // namespace

double standard_error(const Moments& moments) {
  return moments.count < 2 ? kNoValue : std::sqrt(moments.m2 / (moments.count - 1) / moments.count);
}

double effective_replicates(const Moments& moments) {
  return moments.square_sum > 0
             ? std::min(moments.count, moments.absolute_sum * moments.absolute_sum / moments.square_sum)
             : 0;
}

double upper_quantile(double tail, double replicates) {
  if (replicates < 2) return kNoValue;
  return quantile(complement(boost::math::students_t_distribution<double, InDouble>(replicates - 1), tail));
}

Interval hall_interval(const Moments& moments, double quantile) {
  const double n = moments.count;
  const double deviation = standard_error(moments) * std::sqrt(n);
  const double variance = moments.m2 / n;
  const double skew = variance > 0 ? moments.m3 / n / variance / std::sqrt(variance) : 0;
  const auto end = [&](double z) {
    // (3 / skew) (cbrt(1 + skew y) - 1), rearranged so that it holds at zero skew.
    const double y = z / std::sqrt(n) - skew / (6 * n);
    const double root = std::cbrt(1 + skew * y);
    return moments.mean - deviation * 3 * y / (root * root + root + 1);
  };
  const Interval hall{end(quantile), end(-quantile)};
  // Where a few large values of either sign decide the skewness, it may as well have the other sign.
  const bool both_signs = moments.absolute_sum > 1.01 * n * std::abs(moments.mean);
  if (!both_signs || std::abs(skew) < 0.1 * std::sqrt(n)) return hall;
  const double half = quantile * standard_error(moments);
  return {std::min(hall.low, moments.mean - half), std::max(hall.high, moments.mean + half)};
}

Ranks ranks_of_quantile(double level, u64 replicates) {
  // The number of values below the quantile is binomial. This finds its own quantile.
  const auto count_at = [&](double chance) {
    u64 low = 0;
    for (u64 high = replicates; low < high;) {
      const u64 middle = (low + high) / 2;
      const double at_most =
          boost::math::ibetac(double(middle + 1), double(replicates - middle), level, InDouble());
      at_most < chance ? low = middle + 1 : high = middle;
    }
    return low;
  };
  return {std::clamp<u64>(u64(std::ceil(level * double(replicates) * (1 - 1e-15))), 1, replicates),
          count_at(0.025), count_at(0.975) + 1};
}

double relative_error(const Moments& moments, bool zeros_are_exact) {
  if (moments.absolute_sum == 0 && zeros_are_exact && moments.count >= kFewReplicates) return 0;
  if (!(effective_replicates(moments) >= kFewReplicates)) return HUGE_VAL;
  return standard_error(moments) /
         std::max(std::abs(moments.mean), 0.01 * moments.absolute_sum / moments.count);
}

}  // namespace twinsgd
