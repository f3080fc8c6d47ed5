// Each replicate's values against the dense oracle's.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/tiers.hpp"
#include "tests/support/paths.hpp"
#include "validate/algebra.hpp"

namespace twinsgd::test {
namespace {

class DevicePaths : public ::testing::TestWithParam<std::tuple<ModelKind, int>> {
 protected:
  static int d() { return std::get<1>(GetParam()); }
  static PathCase make(bool dense) {
    const ModelKind kind = std::get<0>(GetParam());
    return random_case(kind, d(), dense && kind != kWarped);
  }
};

TEST_P(DevicePaths, IndependentPairsMatchTheDenseOracle) {
  PathCase c = make(true);
  c.experiment.set("estimator", "plain")
      .set("steps", d() > 100 ? "40" : "270")
      .set("checkpoints", "[1, 6, 35]");
  expect_same_paths(c, 0, d() < 10 ? 37 : 3);
}

TEST_P(DevicePaths, WeightedTwinsWithADecayingStepMatchTheDenseOracle) {
  PathCase c = make(d() != 7);
  c.experiment.set("twins", d() > 100 ? "3" : "19")
      .set("steps", d() > 10 ? "30" : "261")
      .set("checkpoints", "[2, 13]");
  c.experiment.set("schedule.kind", "harmonic").set("schedule.c", "0.7");
  expect_same_paths(c, (u64(1) << 35) + 1022, 3);
}

TEST_P(DevicePaths, ASinglePassMatchesTheDenseOracle) {
  PathCase c = make(d() != 33);
  c.experiment.set("sampling", "single-pass")
      .set("n", "75")
      .set("steps", "70")
      .set("checkpoints", "[3]")
      .set("twins", "2");
  expect_same_paths(c, 5, 2);
}

INSTANTIATE_TEST_SUITE_P(, DevicePaths,
                         ::testing::Combine(::testing::Values(kQuadratic, kLogistic, kWarped),
                                            ::testing::Values(1, 7, 16, 33, 300)),
                         [](const auto& about) {
                           return fmt::format("{}{}", std::get<0>(about.param).name(),
                                              std::get<1>(about.param));
                         });

TEST(DeviceMetrics, EachAloneMatchesTheDenseOracle) {
  for (const ModelKind kind : {kQuadratic, kLogistic}) {
    for (const std::string_view metric : metric_names()) {
      if (metric.starts_with("train_") || metric == name_of(kTestLoss) ||
          (metric == name_of(kTestError) && kind != kLogistic))
        continue;
      PathCase c = random_case(kind, 29, true);
      c.experiment.set("metrics", std::string(metric)).set("steps", "20").set("checkpoints", "2");
      c.experiment.set("estimator", "plain").set("twins", metric.size() % 2 == 0 ? "1" : "5");
      expect_same_paths(c, 0, 3);
    }
  }
}

TEST(DeviceMetrics, ASampleTooLargeToCacheMatchesTheDenseOracle) {
  for (const ModelKind kind : {kQuadratic, kLogistic}) {
    PathCase c = random_case(kind, 5, true);
    c.experiment.set("n", "700").set("steps", "150").set("checkpoints", "3").set("twins", "4");
    expect_same_paths(c, 0, 3);
  }
}

TEST(DeviceMetrics, RejectedDrawsMatchTheDenseOracle) {
  // One draw in 4,100 from this range is rejected: about ten of the slots, and ten of their rows.
  constexpr int kSize = (1 << 20) + 1;
  PathCase c = random_case(kLogistic, 1, false, kSize);
  c.experiment.set("n", std::to_string(kSize)).set("steps", "40000").set("checkpoints", "1");
  c.experiment.set("metrics", "excess_risk").set("schedule.eta", "1e-4");
  expect_same_paths(c, 0, 1);
}

TEST(DeviceMetrics, ARidgeThatIsTheSameInEveryCoordinateMatchesTheDenseOracle) {
  for (const int d : {5, 30, 70}) {
    for (const char* twins : {"1", "16"}) {
      PathCase c = random_case(kLogistic, d, true);
      c.model.P.setIdentity();
      c.experiment.set("preconditioner", "identity")
          .set("metrics", "[stability_H, excess_risk]")
          .set("twins", twins);
      c.experiment.set("steps", d == 5 ? "600" : "40").set("checkpoints", "3");
      c.experiment.set("schedule", "{ kind = 'harmonic', eta = 0.5, c = 150 }");
      expect_same_paths(c, 0, d == 5 ? 19 : 9);
    }
  }
}

TEST(DeviceMetrics, ManyTwinsOfEachWidthMatchTheDenseOracle) {
  for (const ModelKind kind : {kQuadratic, kLogistic}) {
    for (const auto& [d, twins] : {std::pair(8, "5"), {9, "33"}, {17, "16"}, {60, "7"}, {128, "9"}}) {
      PathCase c = random_case(kind, d, true);
      c.experiment.set("metrics", "[stability_H, loss_stability]").set("twins", twins);
      c.experiment.set("steps", "140").set("checkpoints", "[5, 67]");
      expect_same_paths(c, 3, 3);
    }
  }
}

TEST(DeviceMetrics, TwinsCarriedFromLaunchToLaunchMatchTheDenseOracle) {
  // A GPU's launch ends at each multiple of 4,096 updates. The step starts to decay within the second.
  for (const ModelKind kind : {kQuadratic, kLogistic}) {
    PathCase c = random_case(kind, 3, true);
    c.experiment.set("metrics", "[stability_H, excess_risk]").set("twins", "6").set("n", "300");
    c.experiment.set("steps", "4200").set("checkpoints", "[4095, 4096, 4099]");
    c.experiment.set("schedule", "{ kind = 'harmonic', eta = 0.01, c = 41.3 }");
    expect_same_paths(c, 0, 2);
  }
}

TEST(DeviceMetrics, AWideLogisticModelMatchesTheDenseOracle) {
  PathCase c = random_case(kLogistic, 530, false);
  c.experiment.set("metrics", "[stability_I, excess_risk]")
      .set("steps", "20")
      .set("checkpoints", "2")
      .set("twins", "2");
  expect_same_paths(c, 0, 1);
}

TEST(DeviceMetrics, ARiskSummedOverSeveralTilesMatchesTheDenseOracle) {
  // The iterate starts far from the optimum and ends near it, and the CPU sums these two in different ways.
  PathCase c = random_case(kLogistic, 3, true, 700);
  c.experiment.set("n", "4000").set("metrics", "excess_risk").set("steps", "1500").set("checkpoints", "30");
  c.experiment.set("schedule", "{ kind = 'harmonic', eta = 0.5, c = 20 }");
  expect_same_paths(c, 0, 3);
}

TEST(DeviceMetrics, ALongRunOfConstantStepsMatchesTheDenseOracle) {
  // The CPU puts off up to 16,384 updates. The step is small enough for the first of them to matter.
  PathCase c = random_case(kQuadratic, 19, false);
  c.experiment.set("metrics", "[stability_H, excess_risk]").set("estimator", "plain");
  c.experiment.set("steps", "17000").set("checkpoints", "[3]").set("schedule.eta", "2e-4");
  expect_same_paths(c, 0, 2);
}

TEST(DeviceMetrics, TiersFillTheirOwnCellsWithTheDenseOraclesValues) {
  for (const char* metrics : {"[excess_risk, loss_stability, stability_H]", "[stability_H]"}) {
    PathCase c = random_case(kLogistic, 3, true);
    c.experiment.set("metrics", metrics).set("precision", "f64").set("twins", "12");
    c.experiment.set("steps", "1024").set("checkpoints", "[2, 3, 50, 90, 600]");
    const SweepPoint point = point_of(c.experiment);
    const Problem& problem = *point.problem;
    const u64 replicate = problem.chunk;
    std::vector<double> expected = dense_replicate(c.model, point, replicate);
    // Tiers of two checkpoints: the last is the problem itself, and the first has four samples.
    ASSERT_GE(problem.tiers.size(), 2);
    for (const auto& [first, samples] : {std::pair(0, 4), std::pair(2, 1)}) {
      SweepPoint tier = point;
      tier.problem = problem.tiers.rbegin()[first / 2];
      const std::size_t width = tier.problem->metrics.size();
      Vector mean = Vector::Zero(Eigen::Index(2 * width));
      for (int s = 0; s < samples; ++s)
        mean += view_of(dense_replicate(c.model, tier, replicate * samples + s)) / samples;
      for (std::size_t i = 0; i < 2 * width; ++i)
        expected[(first + 1 + i / width) * problem.metrics.size() - width + i % width] =
            mean[Eigen::Index(i)];
    }
    Job job{point.problem, replicate, 1, {}};
    JobSignals signals;
    ASSERT_TRUE(run_with_tiers(device(), {&job, 1}, signals));
    ASSERT_EQ(job.moments.size(), expected.size());
    for (std::size_t i = 0; i < expected.size(); ++i)
      EXPECT_NEAR(job.moments[i].mean, expected[i], 1e-9) << i;
  }
}

TEST(DeviceMetrics, AScheduleWithEqualEndsAndAPeakBetweenMatchesTheDenseOracle) {
  for (const ModelKind kind : {kQuadratic, kLogistic, kWarped}) {
    for (const char* twins : {"1", "6"}) {
      PathCase c = random_case(kind, 20, false);
      c.experiment.set("metrics", "[stability_H, excess_risk]").set("twins", twins);
      SweepPoint point = point_of(c.experiment.set("steps", "60").set("checkpoints", "[30]"));
      std::vector<double> steps(60, 0.01);
      for (int k = 0; k < 60; k += 30) std::fill_n(steps.begin() + k + 5, 20, 0.08);
      const auto problem = std::make_shared<Problem>(*point.problem);
      problem->schedule = Schedule::listed(steps);
      point.problem = problem;
      expect_same_paths(c, point, 0, 3);
    }
  }
}

TEST(DeviceMetrics, SaturatedMarginsMatchTheDenseOracle) {
  PathCase c = random_case(kLogistic, 7, true);
  c.model.start *= 400;
  c.experiment.set("start", fmt::format("[{}]", fmt::join(to_std(c.model.start), ",")));
  c.experiment.set("metrics", "[stability_H, excess_risk]")
      .set("steps", "12")
      .set("checkpoints", "3")
      .set("schedule.eta", "15");
  expect_same_paths(c, 0, 8);
}

TEST(QuadraticPoints, HaveTheCovarianceThatGivesTheGradientSigma) {
  Instances random(9);
  const Matrix H = random.symmetric(5, 0.1, 1);
  const Matrix Sigma = gram(random.normals(3, 5));  // Singular.
  for (const char* P :
       {"identity", "inverse-hessian", "jacobi", "{ inexact = 2 }", "{ decay = 1, rotate = 4 }"}) {
    Experiment experiment = Experiment::from_text(
        "n = 4\nsteps = 1\nschedule.eta = 1\nmodel = { H.array = 'H', Sigma.array = 'S', alpha = 3 }");
    const SweepPoint point =
        point_of(experiment.attach("H", array_of(H)).attach("S", array_of(Sigma)).set("preconditioner", P));
    Matrix gradients(5, 5);
    for (int j = 0; j < 5; ++j)
      gradients.row(j) = 3 * (H * quadratic_point(*point.geometry, Vector::Unit(5, j)));
    EXPECT_LT((gram(gradients) - Sigma).norm(), 1e-11) << P;
  }
}

}  // namespace
}  // namespace twinsgd::test
