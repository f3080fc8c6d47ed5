// Claims about sequences of step sizes.

#include <numeric>

#include "support/format.hpp"
#include "theory/claims.hpp"
#include "validate/algebra.hpp"

namespace twinsgd {
namespace {

constexpr u64 kHorizon = 2000;

/// Lemma G.3's recurrences, taken as equalities, which is the worst case of each.
struct DecayingSteps {
  double a, b, B, start;

  double first_time() const { return std::ceil(2 * b / a); }
  double upper_bound(double t) const { return (2 * b / (std::exp(2.0) * a) * start + B / (a * a)) / t; }
  double next(double r, double rate, double t) const {
    const double eta = std::min(1 / (2 * b), 1 / (a * t));
    return (1 - 2 * rate * eta) * r + eta * eta * B;
  }
};

}  // namespace

/// Lemma D.7.
Checks check_capped_harmonic(int instances) {
  WorstCase worst("printed", Side::kUpper, formatted("{} random schedules, t up to {}", instances, kHorizon));
  std::vector<u64> times(kHorizon);
  std::iota(times.begin(), times.end(), 1);
  Instances random(407);
  for (int i = 0; i < instances; ++i) {
    const double eta = random.log_uniform(0.01, 1);
    const double c = eta * random.log_uniform(0.2, 100);
    const double exponent = 1 + random.log_uniform(0.01, 5);
    const double t0 = std::ceil(c / eta) - 1;
    const double constant = eta * eta * std::pow(t0 + 2, exponent + 1) + c * c / (exponent - 1);
    for (const StepSums& sums : step_sums(Schedule::harmonic(eta, c), times, exponent / c)) {
      if (sums.t >= t0 + 1) worst.add(sums.decayed_squares, constant / (sums.t + 1));
    }
  }
  return {worst.judged()};
}

/// Lemma G.3.
Checks check_decaying_steps(int instances) {
  const std::string label = formatted(", {} random instances, t up to {}", instances, kHorizon);
  WorstCase lower_part("printed", Side::kLower, "lower part" + label);
  WorstCase upper_part("printed", Side::kUpper, "upper part" + label);
  WorstCase corrected("corrected", Side::kUpper, "upper part from t0" + label);
  Instances random(703);
  for (int i = 0; i < instances; ++i) {
    const double a = random.log_uniform(0.1, 10);
    const DecayingSteps steps{a, a * random.log_uniform(1.01, 50), random.log_uniform(0.001, 100),
                              i % 2 * random.log_uniform(0.01, 10)};
    double high = steps.start;
    double low = steps.start;
    for (u64 k = 0; k < kHorizon; ++k) {
      const auto t = double(k + 1);
      high = steps.next(high, steps.a, t - 1);
      low = steps.next(low, steps.b, t - 1);
      upper_part.add(high, steps.upper_bound(t));
      if (t < steps.first_time()) continue;
      corrected.add(high, steps.upper_bound(t));
      lower_part.add(low, steps.B / (2 * steps.a * steps.b * t));
    }
  }
  const DecayingSteps witness{1, 3, 0, 1};
  const double second = witness.next(witness.next(witness.start, witness.a, 0), witness.a, 1);
  return {on_witness("printed", Side::kUpper, second, witness.upper_bound(2)), upper_part.judged(),
          lower_part.judged(), corrected.judged()};
}

}  // namespace twinsgd
