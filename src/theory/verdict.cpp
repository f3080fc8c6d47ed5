#include "theory/verdict.hpp"

#include "support/format.hpp"
#include "theory/interval.hpp"

namespace twinsgd {
namespace {

Interval wide_interval(Metric metric, const Measured& measured) {
  const Moments& moments = *measured.moments[metric];
  const Interval interval = hall_interval(moments, measured.quantile);
  const double rounding = measured.rounding * std::abs(moments.mean) + measured.more_rounding[metric];
  return {interval.low - rounding, interval.high + rounding};
}

/// The mean, the ends of its interval, and 0 if that lies between.
std::vector<double> values_within(Metric metric, const Measured& measured) {
  const Interval interval = wide_interval(metric, measured);
  std::vector<double> values = {measured.moments[metric]->mean, interval.high};
  if (interval.low < 0 && interval.high > 0) values.push_back(0);
  if (interval.low >= 0 || has_either_sign(metric)) values.push_back(interval.low);
  return values;
}

void decide(Judgement& judgement, Interval left, Interval right) {
  const bool below = left.high < right.low;
  const bool apart = below || left.low > right.high;
  // No measurement proves an equality, so it holds when both sides are pinned down and agree.
  const double spread =
      (std::max(left.high, right.high) - std::min(left.low, right.low)) / std::abs(2 * judgement.bound);
  if (apart) {
    judgement.verdict =
        judgement.side == (below ? Side::kUpper : Side::kLower) ? Verdict::kHolds : Verdict::kViolated;
  } else if (judgement.side != Side::kEqual) {
    judgement.reason = "the bound lies within the error";
  } else if (spread <= 0.25) {
    judgement.verdict = Verdict::kHolds;
    judgement.reason = formatted("the sides agree, within {:.2g}%", 100 * spread);
  } else {
    judgement.reason = "the sides agree, but their errors exceed 25%";
  }
}

}  // namespace

Judgement judge(const Bound& bound, Metric metric, const Measured& measured) {
  const Moments& moments = *measured.moments[metric];
  Judgement judgement;
  judgement.side = bound.side;
  judgement.mean = moments.mean;
  judgement.bound = bound.value;
  // The bound rises with each measured term, so its own interval comes from the ends of theirs.
  Interval right{bound.value, bound.value};
  double effective = effective_replicates(moments);
  for (const Term& term : bound.terms) {
    const Moments& other = *measured.moments[term.metric];
    const Interval interval = wide_interval(term.metric, measured);
    judgement.bound += term.at(other.mean);
    right = {right.low + term.at(interval.low), right.high + term.at(interval.high)};
    effective = std::min(effective, effective_replicates(other));
  }
  if (!bound.formula.metrics.empty() && bound.unmet.empty()) {
    std::vector<std::vector<double>> choices;
    for (const Metric other : bound.formula.metrics) {
      choices.push_back(values_within(other, measured));
      effective = std::min(effective, effective_replicates(*measured.moments[other]));
    }
    // The same reach both ways, since a formula such as abs(a - b) can turn between the ends.
    const auto [value, reach] = bound.formula.value_and_reach(choices);
    judgement.bound = std::isfinite(value) ? value : kNoValue;
    right = {value - reach, value + reach};
  }
  if (!bound.unmet.empty()) {
    judgement.verdict = Verdict::kNotApplicable;
    judgement.reason = bound.unmet;
  } else if (!measured.trusted) {
    judgement.reason = "the point's intervals cannot be trusted; points.csv says why";
  } else if (!(effective >= kFewReplicates)) {
    judgement.reason = formatted("only {:.0f} effective replicates; a verdict needs {}",
                                 std::floor(effective), kFewReplicates);
  } else if (!std::isfinite(right.high - right.low)) {
    judgement.reason = "the bound is not finite within the errors of its metrics";
  } else {
    decide(judgement, wide_interval(metric, measured), right);
  }
  return judgement;
}

}  // namespace twinsgd
