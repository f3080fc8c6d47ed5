// Batches, orders, rules and averages: path by path, and in expectation.
#include "tests/support/paths.hpp"
#include "tests/support/reference.hpp"
#include "theory/exact.hpp"
#include "theory/interval.hpp"

namespace twinsgd::test {
namespace {

constexpr std::array kRules = {"sgd",
                               "{ momentum = 0.8 }",
                               "{ momentum = 0.8, nesterov = true }",
                               "{ kind = 'adam', epsilon = 1e-3 }",
                               "{ kind = 'rmsprop', beta2 = 0.9, epsilon = 1e-2 }",
                               "{ kind = 'adagrad', epsilon = 1e-2 }"};
constexpr std::array kOrders = {"with-replacement", "single-pass", "reshuffle", "shuffle-once"};
constexpr std::array kAverages = {"none", "uniform", "{ decay = 0.7 }"};

TEST(DeviceMethods, EveryRuleOrderAndAverageMatchesTheDenseOracle) {
  int count = 0;
  for (const char* rule : kRules) {
    for (const char* order : kOrders) {
      for (const char* average : kAverages) {
        // The other choices cycle with periods that share no factor with those above.
        const int turn = count++;
        const ModelKind kind = std::array{kQuadratic, kLogistic, kWarped, kLogistic, kQuadratic}[turn % 5];
        const int d = std::array{1, 3, 9, 20, 5, 40, 2}[turn % 7];
        SCOPED_TRACE(fmt::format("{} {} {} {} d = {}", rule, order, average, kind.name(), d));
        PathCase c = random_case(kind, d, kind != kWarped && turn % 11 < 8);
        c.experiment.set("optimizer", rule)
            .set("sampling", order)
            .set("average", average)
            .set("schedule.eta", "0.03");
        c.experiment.set("batch", turn % 13 < 7 ? "3" : "1").set("twins", turn % 17 < 9 ? "3" : "1");
        c.experiment.set("n", order == kOrders[1] ? "80" : turn % 19 < 9 ? "11" : "17");
        c.experiment.set("steps", "25").set("checkpoints", "[2, 10]");
        expect_same_paths(c, 0, 2);
      }
    }
  }
}

TEST(DeviceMethods, ManyTwinsOfEachWidthMatchTheDenseOracle) {
  int turn = 0;
  for (const ModelKind kind : {kQuadratic, kLogistic, kLeastSquares}) {
    for (const auto& [d, twins] :
         {std::pair(6, "9"), {16, "16"}, {30, "19"}, {12, "5"}, {100, "6"}, {200, "3"}}) {
      for (const char* rule : {kRules[0], kRules[2], kRules[3]}) {
        SCOPED_TRACE(fmt::format("{} {} d = {}", rule, kind.name(), d));
        // A dense P would leave Adam to the definition.
        PathCase c = random_case(kind, d, false);
        c.experiment.set("optimizer", rule).set("twins", twins).set("metrics", "[stability_H, excess_risk]");
        c.experiment.set("batch", rule == kRules[0] || turn % 4 == 0 ? "3" : "1").set("n", "40");
        c.experiment.set("sampling", kOrders[turn % 5 == 0 ? 2 : 0])
            .set("average", kAverages[turn % 7 == 3 ? 1 : 0]);
        c.experiment.set("steps", d < 100 ? "37" : "9")
            .set("checkpoints", "[1, 6]")
            .set("schedule.eta", "0.01");
        expect_same_paths(c, 0, d < 100 ? 3 : 1);
        ++turn;
      }
    }
  }
}

TEST(DeviceMethods, ATwinThatIsFirstHitLateMatchesTheDenseOracle) {
  for (const ModelKind kind : {kQuadratic, kLogistic}) {
    for (const char* rule : {kRules[1], kRules[3]}) {
      for (const char* twins : {"1", "16"}) {
        PathCase c = random_case(kind, 12, false);
        c.experiment.set("optimizer", rule).set("twins", twins).set("metrics", "[stability_H, excess_risk]");
        c.experiment.set("sampling", "single-pass")
            .set("n", "200")
            .set("steps", "200")
            .set("estimator", "plain");
        expect_same_paths({c.model, c.experiment.set("checkpoints", "[2, 90]").set("schedule.eta", "0.005")},
                          0, 2);
      }
    }
  }
}

TEST(DeviceMethods, ShufflesUnderTheTunedSteppersMatchTheDenseOracle) {
  for (const ModelKind kind : {kQuadratic, kLogistic}) {
    for (const char* order : {"reshuffle", "shuffle-once"}) {
      for (const char* n : {"1", "16", "150"}) {
        PathCase c = random_case(kind, 6, true);
        c.experiment.set("sampling", order)
            .set("n", n)
            .set("twins", "7")
            .set("metrics", "[stability_H, excess_risk]");
        c.experiment.set("steps", "470").set("checkpoints", "[150, 170, 301]").set("schedule.eta", "0.02");
        expect_same_paths(c, 0, 2);
      }
    }
  }
}

TEST(DeviceMethods, ABatchAcrossBlocksAndLaunchesMatchesTheDenseOracle) {
  for (const ModelKind kind : {kQuadratic, kLogistic}) {
    PathCase c = random_case(kind, 4, true);
    c.experiment.set("batch", "700")
        .set("n", "5000")
        .set("steps", "7")
        .set("checkpoints", "[3]")
        .set("twins", "2");
    c.experiment.set("optimizer.momentum", "0.5")
        .set("average", "uniform")
        .set("metrics", "[stability_H, excess_risk]");
    expect_same_paths(c, 0, 2);
  }
}

TEST(DeviceMethods, AdamWithAWideDenseMatrixMatchesTheDenseOracle) {
  for (const ModelKind kind : {kQuadratic, kLogistic}) {
    PathCase c = random_case(kind, 270, true);
    c.experiment.set("optimizer", kRules[3]).set("steps", "4").set("checkpoints", "1").set("twins", "2");
    c.experiment.set("metrics", "[stability_I, excess_risk]").set("schedule.eta", "0.01");
    expect_same_paths(c, 0, 1);
  }
}

TEST(DeviceMethods, ADiagonalQuadraticPastTheDenseLimitHasItsExactRisk) {
  for (const char* rule : {"sgd", "{ momentum = 0.5 }"}) {
    Experiment experiment = Experiment::from_text(
        "sampling = 'single-pass'\nsteps = 40\ncheckpoints = 1\nschedule.eta = 0.5\nstart = 0.1\ntwins = "
        "2\nmodel = { d = "
        "5000, mean = 2 }");
    const SweepPoint point = point_of(experiment.set("optimizer", rule).set("metrics", "excess_risk"));
    // Its 5,000 independent coordinates make one replicate good to 2%.
    EXPECT_NEAR(simulate(point.problem, 2, device())[0].mean / exact_values(point)[0], 1, 0.09) << rule;
  }
}

TEST(DeviceOptimizerReference, MeansAreWithinTheirErrorsOfIt) {
  // A simulated GPU is too slow for more replicates, but a real one gets them all.
  const bool in_full = !emulated();
  int compared = 0;
  for (ReferenceCase& c : optimizer_cases()) {
    for (const char* estimator : {"weighted", "plain"}) {
      if (!in_full && estimator == std::string_view("plain")) continue;
      c.experiment.set("estimator", estimator).set("twins", in_full ? "8" : "2");
      const SweepPoint point = point_of(c.experiment);
      const Problem& problem = *point.problem;
      const std::vector<Moments> cells = simulate(point.problem, in_full ? 20000 : 256, device());
      for (std::size_t i = 0; i < cells.size(); ++i) {
        const auto& values = c.at.at(problem.checkpoints[i / problem.metrics.size()]);
        const auto exact = values.find(name_of(problem.metrics[i % problem.metrics.size()]));
        if (exact == values.end()) continue;
        ++compared;
        EXPECT_NEAR(cells[i].mean, exact->second, 4.5 * standard_error(cells[i]) + 1e-6 * exact->second)
            << c.name << ", " << estimator << ", " << exact->first << ", cell " << i;
        // The gap is a small difference. loss_stability measures the same thing closely.
        const double most = (in_full ? 0.03 : 0.4) * (exact->first == "generalization_gap" ? 5 : 1);
        EXPECT_LT(standard_error(cells[i]), most * exact->second) << c.name << ' ' << exact->first;
      }
      if (in_full) continue;
      // So few replicates leave a wide tolerance. The CPU passes the narrow one, and must give the same
      // numbers.
      const std::vector<Moments> expected = simulate(point.problem, 256, *open_cpu_devices(1)[0]);
      for (std::size_t i = 0; i < cells.size(); ++i)
        EXPECT_NEAR(cells[i].mean, expected[i].mean, 1e-3 * expected[i].absolute_sum / 256)
            << c.name << ", cell " << i;
    }
  }
  EXPECT_GT(compared, 150);
}

TEST(ExactValues, MatchTheOptimizerReference) {
  int compared = 0;
  for (const ReferenceCase& c : optimizer_cases()) {
    const SweepPoint point = point_of(c.experiment);
    const Problem& problem = *point.problem;
    const std::vector<double> exact = exact_values(point);
    for (std::size_t i = 0; i < exact.size(); ++i) {
      if (problem.pool_rows() > 0) {
        EXPECT_TRUE(std::isnan(exact[i]));
        continue;
      }
      const double expected = c.at.at(problem.checkpoints[i / problem.metrics.size()])
                                  .at(name_of(problem.metrics[i % problem.metrics.size()]));
      EXPECT_NEAR(exact[i] / expected, 1, 1e-9) << c.name << ", cell " << i;
      ++compared;
    }
  }
  EXPECT_GT(compared, 150);
}

TEST(Adam, WithAHugeEpsilonIsHeavyBallWithItsCorrectedSteps) {
  Experiment experiment = Experiment::from_text(
      "n = 20\nsteps = 50\ncheckpoints = 4\nprecision = 'f64'\nestimator = 'plain'\nstart = 1\n"
      "preconditioner = { decay = 1, rotate = 1 }\nmodel = { d = 3, H = { decay = 1, rotate = 2 } }");
  Experiment adam = experiment;
  adam.set("optimizer", "{ kind = 'adam', epsilon = 1e12 }").set("schedule.eta", "0.3e12");
  experiment.set("optimizer.momentum", "0.9")
      .set("schedule", "{ kind = 'formula', formula = '0.3*0.1/(1 - 0.9^(k + 1))' }");
  const std::vector<Moments> expected = simulate(point_of(experiment).problem, 64, device());
  const std::vector<Moments> actual = simulate(point_of(adam).problem, 64, device());
  for (std::size_t i = 0; i < expected.size(); ++i)
    EXPECT_NEAR(actual[i].mean, expected[i].mean, 1e-9 * expected[i].mean) << i;
}

TEST(Adam, FirstStepDiffersWhereTheSignsDo) {
  const SweepPoint point = point_of(
      "n = 10\nsteps = 1\nmetrics = ['stability_I']\nstart = [0.5, 0]\nschedule.eta = 0.1\noptimizer = "
      "'adam'\nmodel.d = 2");
  const double p = std::erfc(-0.5 / std::sqrt(2)) / 2;
  const Moments cell = simulate(point.problem, 20000, device())[0];
  EXPECT_NEAR(cell.mean, 8 * 0.01 / 10 * (p * (1 - p) + 0.25), 4.5 * standard_error(cell));
}

}  // namespace
}  // namespace twinsgd::test
