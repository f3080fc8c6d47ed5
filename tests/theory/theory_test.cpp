// Exact values, bounds, intervals and verdicts.
#include <random>

#include "tests/support/harness.hpp"
#include "tests/support/reference.hpp"
#include "theory/claims.hpp"
#include "theory/exact.hpp"
#include "theory/interval.hpp"
#include "theory/verdict.hpp"

namespace twinsgd::test {
namespace {

using ::testing::HasSubstr;

Bound bound_at(const SweepPoint& point, const std::string& claim, const std::string& form, Metric metric,
               u64 t) {
  for (const ClaimRow& row : claim_rows(point)) {
    if (row.claim == claim && row.form == form && row.metric == metric &&
        point.problem->checkpoints[row.checkpoint] == t)
      return row.bound;
  }
  throw std::runtime_error("no row for " + claim);
}

Verdict verdict_on(const Bound& bound, const Moments& moments, const Moments* other = nullptr) {
  Measured measured{{}, upper_quantile(kVerdictLevel, moments.count), 0};
  measured.moments[kStabilityH] = &moments;
  measured.moments[kLossStability] = other;
  return judge(bound, kStabilityH, measured).verdict;
}

/// 10,000 replicates with no skew.
Moments measurement(double mean, double error) {
  return {1e4, mean, error * error * 1e8, 0, 1e4 * mean, 1e4 * mean * mean + error * error * 1e8};
}

TEST(ExactValues, AndBoundsMatchTheReference) {
  int compared = 0;
  for (const ReferenceCase& c : reference_cases()) {
    if (c.name == "logistic") continue;
    const SweepPoint point = point_of(c.experiment);
    const std::vector<double> exact = exact_values(point);
    std::size_t cell = 0;
    for (const auto& [t, expected] : c.at) {
      std::map<std::string, double> actual;
      for (const Metric metric : point.problem->metrics) actual[name_of(metric)] = exact[cell++];
      const auto add = [&, at = t](const char* name, const char* claim, const char* form, Metric metric) {
        const Bound bound = bound_at(point, claim, form, metric, at);
        EXPECT_EQ(bound.unmet, "");
        actual[name] = bound.value;
      };
      if (!point.problem->method.revisits()) {
        add("lemma-5.2 printed", "lemma-5.2", "printed", kExcessRisk);
        add("lemma-5.2 corrected", "lemma-5.2", "corrected", kExcessRisk);
      } else {
        add("lemma-4.4 H", "lemma-4.4", "printed", kStabilityH);
        add("lemma-4.4 Pinv", "lemma-4.4", "printed", kStabilityPinv);
      }
      for (const auto& [name, value] : expected) {
        EXPECT_NEAR(actual.at(name) / value, 1, 1e-9) << c.name << ", " << name << " at t = " << t;
        ++compared;
      }
    }
  }
  EXPECT_EQ(compared, 12 * 9);
}

TEST(Claims, NameTheHypothesisThatFailsWithItsNumbers) {
  Experiment experiment =
      Experiment::from_text("n = 100\nsteps = 10\nschedule.eta = 0.1\nmodel.H = [1, 0.01]");
  const auto unmet = [&] {
    return bound_at(point_of(experiment), "lemma-4.4", "printed", kStabilityPinv, 10).unmet;
  };
  EXPECT_EQ(unmet(), "needs the sample size n >= 800, but it is 100");
  experiment.set("n", "800").set("schedule.eta", "1.5");
  EXPECT_EQ(unmet(), "needs the step size <= 1, but it is 1.5");
  experiment.set("sampling", "single-pass");
  EXPECT_THAT(unmet(), HasSubstr("with replacement"));
  EXPECT_THAT(bound_at(point_of(experiment), "lemma-5.2", "printed", kExcessRisk, 10).unmet,
              HasSubstr("schedule.kind = lemma-5.2"));
}

TEST(Claims, ThePrintedProposition46IsExceededUntilItsWitnessTime) {
  const SweepPoint point = point_of(R"(
    n = 1e7
    steps = 5218
    checkpoints = [5216, 5217]
    metrics = ["excess_risk"]
    start = "optimum"
    preconditioner = [0.01, 1]
    schedule.kind = "prop-4.6"
    model = { H = [1, 0.01], Sigma = "H" })");
  const std::vector<double> exact = exact_values(point);
  const Bound before = bound_at(point, "prop-4.6", "printed", kExcessRisk, 5216);
  EXPECT_GT(exact[0], before.value);
  EXPECT_THAT(before.unmet, HasSubstr("sufficiently large"));
  EXPECT_LT(exact[2], bound_at(point, "prop-4.6", "printed", kExcessRisk, 5218).value);
}

TEST(Claims, BoundsDoNotDependOnTheScaleOfHOrP) {
  for (const char* kind : {"prop-4.6", "prop-4.8", "lemma-e.1"}) {
    Experiment experiment =
        Experiment::from_text("n = 500\nsteps = 600\nstart = [1, 2]\nmodel.Sigma = [1, 3]");
    experiment.set("schedule.kind", kind).set("model.H", "[1, 0.25]").set("preconditioner", "[0.5, 1]");
    const SweepPoint unit = point_of(experiment);
    const SweepPoint scaled = point_of(
        experiment.set("model.H", "[8, 2]").set("model.alpha", "0.125").set("preconditioner", "[2.5, 5]"));
    for (const char* form : {"printed", "corrected"}) {
      EXPECT_NEAR(bound_at(scaled, kind, form, kExcessRisk, 600).value /
                      bound_at(unit, kind, form, kExcessRisk, 600).value,
                  1, 1e-12);
    }
  }
}

TEST(Claims, NoCorrectedFormIsBrokenByTheExactValuesOfRandomQuadratics) {
  std::mt19937 random(4);
  const auto number = [&](double low, double high) {
    return std::to_string(std::uniform_real_distribution<>(low, high)(random));
  };
  std::map<std::string, int> checked;
  for (int i = 0; i < 400; ++i) {
    Experiment experiment = Experiment::from_text("n = 600\nsteps = 600\nmodel.d = 3\nstart = [1, 0, -1]");
    experiment.set("metrics", kAllMetrics).set("model.alpha", number(0.3, 3)).set("seed", std::to_string(i));
    for (const std::string key : {"model.H", "model.Sigma", "preconditioner"}) {
      experiment.set(key + ".decay", number(-1, 2)).set(key + ".rotate", std::to_string(random()));
    }
    experiment.set("schedule.kind", std::array{"prop-4.6", "prop-4.8", "lemma-e.1", "lemma-5.2"}[i % 4]);
    if (i % 4 == 3) experiment.set("sampling", "single-pass");
    if (i % 8 == 3) experiment.set("preconditioner", "{ epsilon = " + number(0.05, 1) + " }");
    const SweepPoint point = point_of(experiment);
    const std::vector<double> exact = exact_values(point);
    for (const ClaimRow& row : claim_rows(point)) {
      if (!row.bound.unmet.empty() || (row.form == "printed" && row.claim != "lemma-4.4")) continue;
      const double* at = &exact[row.checkpoint * point.problem->metrics.size()];
      double bound = row.bound.value;
      for (const Term& term : row.bound.terms)
        bound += term.coefficient * std::pow(at[term.metric], term.power);
      ASSERT_LE(row.bound.side == Side::kUpper ? at[row.metric] / bound : bound / at[row.metric], 1 + 1e-9)
          << row.claim << ", case " << i;
      ++checked[row.claim];
    }
  }
  EXPECT_EQ(checked.size(), 9);
}

TEST(Verdicts, NeedTheWholeIntervalOnOneSide) {
  const Moments moments = measurement(1, 0.01);
  EXPECT_EQ(verdict_on(upper(1.06), moments), Verdict::kHolds);
  EXPECT_EQ(verdict_on(upper(1.05), moments), Verdict::kInconclusive);
  EXPECT_EQ(verdict_on(upper(0.95), moments), Verdict::kInconclusive);
  EXPECT_EQ(verdict_on(upper(0.94), moments), Verdict::kViolated);
  EXPECT_EQ(verdict_on(lower(0.94), moments), Verdict::kHolds);
  EXPECT_EQ(verdict_on(lower(1.06), moments), Verdict::kViolated);
  EXPECT_EQ(verdict_on(upper(100), measurement(1, 0.11)), Verdict::kInconclusive)
      << "under 100 effective replicates";
}

TEST(Verdicts, AllowForTheErrorOfAMeasuredBound) {
  const Moments left = measurement(1, 0.001);
  const Moments sharp = measurement(0.9, 0.001);
  const Moments vague = measurement(0.9, 0.03);
  EXPECT_EQ(verdict_on(upper(0).plus(1, kLossStability), left, &sharp), Verdict::kViolated);
  EXPECT_EQ(verdict_on(upper(0).plus(1, kLossStability), left, &vague), Verdict::kInconclusive);
  EXPECT_EQ(verdict_on(Bound{Side::kEqual, 0, {}, {}}.plus(1, kLossStability), left, &sharp),
            Verdict::kViolated);
  EXPECT_EQ(verdict_on(Bound{Side::kEqual, 0, {}, {}}.plus(1, kLossStability), left, &vague),
            Verdict::kHolds);
}

constexpr const char* kSmallQuadratic = R"(
  n = 1024
  steps = 512
  checkpoints = [1, 16, 128]
  metrics = ["stability_H"]
  schedule.eta = 0.05
  model = { d = 16, H.decay = 1, Sigma = "H" })";

TEST(Verdicts, AThousandthOfATrueUpperBoundIsViolated) {
  const SweepPoint point = point_of(kSmallQuadratic);
  const Moments last = simulate(point.problem, 1024, device()).back();
  Bound bound = bound_at(point, "lemma-4.4", "printed", kStabilityH, 512);
  EXPECT_EQ(verdict_on(bound, last), Verdict::kHolds);
  bound.value *= 0.001;
  EXPECT_EQ(verdict_on(bound, last), Verdict::kViolated);
}

TEST(Verdicts, ABoundEqualToTheExactValueIsNeverViolated) {
  for (int seed = 0; seed < 200; ++seed) {
    Experiment experiment = Experiment::from_text(kSmallQuadratic);
    const SweepPoint point =
        point_of(experiment.set("seed", std::to_string(seed)).set("metrics", "[stability_H, excess_risk]"));
    const std::vector<double> exact = exact_values(point);
    const std::vector<Moments> cells = simulate(point.problem, 512, device());
    for (std::size_t i = 0; i < cells.size(); ++i) {
      ASSERT_GE(effective_replicates(cells[i]), kFewReplicates);
      ASSERT_EQ(verdict_on(upper(exact[i]), cells[i]), Verdict::kInconclusive);
      ASSERT_EQ(verdict_on(lower(exact[i]), cells[i]), Verdict::kInconclusive);
    }
  }
}

TEST(Intervals, CoverTheExactStabilityAtEveryCheckpoint) {
  constexpr int kSeeds = 400;
  for (const char* n : {"1024", "100000"}) {
    std::array<int, 4> covered{};
    for (int seed = 0; seed < kSeeds; ++seed) {
      const SweepPoint point =
          point_of(Experiment::from_text(kSmallQuadratic).set("seed", std::to_string(seed)).set("n", n));
      const std::vector<double> exact = exact_values(point);
      const std::vector<Moments> cells = simulate(point.problem, 256, device());
      for (std::size_t i = 0; i < 4; ++i) {
        const Interval interval = hall_interval(cells[i], upper_quantile(0.025, 256));
        covered[i] += interval.low <= exact[i] && exact[i] <= interval.high ? 1 : 0;
      }
    }
    for (const int count : covered)
      EXPECT_NEAR(count, 0.95 * kSeeds, 3.5 * std::sqrt(kSeeds * 0.95 * 0.05)) << "n = " << n;
  }
}

TEST(Intervals, InvertHallsTransformation) {
  const Moments skewed{50, 2, 200, 800, 100};
  const double skew = 16 / std::pow(4, 1.5);
  const Interval interval = hall_interval(skewed, 2);
  for (const auto& [end, z] : {std::pair(interval.low, 2), {interval.high, -2}}) {
    const double t = (2 - end) / std::sqrt(200.0 / 49);
    EXPECT_NEAR(t + skew * t * t / 3 + skew * skew * t * t * t / 27 + skew / 300, z / std::sqrt(50), 1e-12);
  }
}

}  // namespace
}  // namespace twinsgd::test
