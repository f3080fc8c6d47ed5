// Simulated means against exact expectations, within their standard errors.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/merge_tree.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/reference.hpp"
#include "theory/exact.hpp"
#include "theory/interval.hpp"

namespace twinsgd::test {
namespace {

/// Raises the replicates until the error is small enough to mean something, then compares.
/// Returns false if the emulator would need minutes.
bool expect_exact(const SweepPoint& point, const std::vector<double>& exact) {
  const Problem& problem = *point.problem;
  const double limit = emulated() ? 0.1 : 0.02;
  const double work_each = double(problem.steps() + 10) * (1 + problem.twins / 4.0) +
                           (problem.asks_of_sample() ? problem.n / 4.0 : 0);
  for (double replicates = 512;;) {
    if (emulated() && replicates * work_each > 8e6) return false;
    const std::vector<Moments> cells = simulate(point.problem, u64(replicates), device());
    double excess = 0;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      EXPECT_FALSE(std::isnan(cells[i].mean));
      excess = std::max(
          excess, effective_replicates(cells[i]) < 30 ? 3 : standard_error(cells[i]) / exact[i] / limit);
    }
    if (excess < 1 || replicates > 1e7 || ::testing::Test::HasFailure()) {
      for (std::size_t i = 0; i < cells.size(); ++i) {
        EXPECT_LT(standard_error(cells[i]), limit * exact[i]);
        EXPECT_NEAR(cells[i].mean, exact[i], 4.5 * standard_error(cells[i]))
            << name_of(problem.metrics[i % problem.metrics.size()]);
      }
      return true;
    }
    replicates *= std::min(1.2 * excess * excess, 64.0);
  }
}

class DeviceReference : public ::testing::TestWithParam<int> {
 protected:
  void check(const std::vector<std::string>& metrics, const char* estimator) {
    ReferenceCase c = reference_cases().at(GetParam());
    int compared = 0;
    for (const auto& [t, values] : c.at) {
      SCOPED_TRACE(fmt::format("{}, t = {}, {}", c.name, t, estimator));
      std::vector<std::string> known;
      std::vector<double> exact;
      for (const std::string& metric : metrics) {
        if (values.contains(metric)) exact.push_back(values.at(known.emplace_back(metric)));
      }
      c.experiment.set("steps", std::to_string(t)).set("checkpoints", "1").set("estimator", estimator);
      c.experiment.set("metrics", fmt::format("[{}]", fmt::join(known, ",")));
      const bool ran = expect_exact(point_of(c.experiment), exact);
      compared += ran ? 1 : 0;
      if (!ran) fmt::print("left out under emulation: {} at t = {}\n", fmt::join(known, ", "), t);
    }
    EXPECT_GT(compared, 0);
  }
};

TEST_P(DeviceReference, PlainPairsReproduceIt) {
  check({"stability_H", "stability_Pinv", "stability_I", "excess_risk", "loss_stability"}, "plain");
}

TEST_P(DeviceReference, WeightedTwinsReproduceIt) {
  check({"stability_H", "stability_Pinv", "stability_I", "excess_risk", "loss_stability"}, "weighted");
}

// These two come from the base trajectory alone, so the estimator does not enter.
TEST_P(DeviceReference, SampleMetricsReproduceIt) {
  check({"generalization_gap", "empirical_excess_risk"}, "weighted");
}

INSTANTIATE_TEST_SUITE_P(, DeviceReference, ::testing::Range(0, 5));

TEST(DeviceExpectations, HitsBeforeTheAimedUpdateCount) {
  for (const char* estimator : {"weighted", "plain"}) {
    Experiment experiment = Experiment::from_text(R"(
      n = 64
      steps = 512
      checkpoints = [64]
      metrics = ["stability_H", "loss_stability"]
      schedule.eta = 0.005
      model = { d = 4, H.decay = 1 })");
    const SweepPoint point = point_of(experiment.set("estimator", estimator));
    EXPECT_TRUE(expect_exact(point, exact_values(point)));
  }
}

TEST(DeviceExpectations, EveryTierIsUnbiased) {
  for (const char* metrics : {"[stability_H, loss_stability]", "[excess_risk, stability_I]"}) {
    Experiment experiment = Experiment::from_text(R"(
      n = 64
      steps = 1024
      checkpoints = [1, 2, 5, 40, 100, 400]
      schedule.eta = 0.05
      model = { d = 4, H.decay = 1 })");
    const SweepPoint point = point_of(experiment.set("metrics", metrics));
    ASSERT_EQ(point.problem->tiers.back()->group, 4);
    EXPECT_TRUE(expect_exact(point, exact_values(point)));
  }
}

TEST(DeviceExpectations, TheLargestDimensionWorks) {
  const SweepPoint point = point_of(
      "n = 3\nsteps = 6\ncheckpoints = 1\ntwins = 2\nschedule.eta = 0.3\nmodel = { d = 4096, H.decay = 0.5 "
      "}");
  const std::vector<Moments> cells = simulate(point.problem, 48, device());
  const std::vector<double> exact = exact_values(point);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    EXPECT_NEAR(cells[i].mean, exact[i], 4.5 * standard_error(cells[i]));
    EXPECT_LT(standard_error(cells[i]), 0.1 * exact[i]);
  }
}

TEST(DeviceExpectations, APoolOfSeveralTilesGivesTheRiskOfTheStart) {
  // The step is too small to move the iterate, so every replicate reads the start's excess risk.
  const SweepPoint point = point_of(R"(
    n = 5
    steps = 1
    metrics = ["excess_risk"]
    schedule.eta = 1e-9
    model = { kind = "logistic", data = { rows = 4500, d = 3 } })");
  EXPECT_NEAR(simulate(point.problem, 3, device())[0].mean, point.start_excess_risk,
              1e-5 * point.start_excess_risk);
}

TEST(DeviceWaves, ResultsDoNotDependOnWhatSharesALaunch) {
  std::vector<Job> together;
  for (const char* model : {"{ d = 9 }", "{ d = 12, Sigma = { decay = 1, rotate = 1 } }",
                            "{ kind = 'logistic', data = { rows = 40, d = 9 } }"}) {
    for (const char* steps : {"70", "33"}) {
      Experiment experiment = Experiment::from_text("n = 50\ntwins = 5\nschedule.eta = 0.1\ncheckpoints = 4");
      Problem problem = *point_of(experiment.set("model", model).set("steps", steps)).problem;
      problem.chunk = 4;
      together.push_back({std::make_shared<Problem>(problem), 1016, 19, {}});
    }
  }
  JobSignals signals;
  ASSERT_TRUE(device().run(together, signals));
  for (const Job& whole : together) {
    std::vector<Moments> apart;
    for (Job part : {Job{whole.problem, 1016, 4, {}}, Job{whole.problem, 1020, 15, {}}}) {
      ASSERT_TRUE(device().run({&part, 1}, signals));
      apart.insert(apart.end(), part.moments.begin(), part.moments.end());
    }
    ASSERT_EQ(apart.size(), whole.moments.size());
    EXPECT_EQ(std::memcmp(apart.data(), whole.moments.data(), apart.size() * sizeof(Moments)), 0);
  }
}

/// Far enough apart to cross the edge of a product's tile, and to be sorted and selected differently.
TEST(DeviceWaves, AReplicateHasTheSameBitsInAnyJob) {
  for (const char* settings :
       {"model = { kind = 'logistic', data = { rows = 30, d = 70 } }\nmetrics = ['test_error', "
        "'excess_risk', 'stability_H']",
        "model = { d = 70, Sigma = { decay = 1, rotate = 1 } }",
        "model = { kind = 'logistic', data = { rows = 30, d = 3 } }\noptimizer = 'adam'",
        "model = { kind = 'logistic', data = { rows = 30, d = 3 } }\nmetrics = ['empirical_excess_risk']"}) {
    const Problem problem = *point_of(std::string("n = 20\nsteps = 9\ncheckpoints = 2\ntwins = "
                                                  "1\nschedule.eta = 0.1\npreconditioner = 'jacobi'\n") +
                                      settings)
                                 .problem;
    // The CPU moves replicates in groups, whose size can follow the job's.
    const u64 count = device().gpu_size().multiprocessors > 0 ? 3 : 32;
    const std::vector<double> together = each_replicate(problem, 512 - count, 32 + count);
    std::vector<double> apart = each_replicate(problem, 512 - count, count);
    for (const double value : each_replicate(problem, 512, 32)) apart.push_back(value);
    ASSERT_EQ(apart.size(), together.size());
    EXPECT_EQ(std::memcmp(apart.data(), together.data(), apart.size() * sizeof(double)), 0) << settings;
  }
}

TEST(DeviceWaves, ThousandsOfSortedPairsEachKeepTheirOwnValues) {
  // More than one block of a GPU's sort.
  const Problem problem =
      *point_of(
           "n = 9\nsteps = 8\ncheckpoints = 1\nestimator = 'plain'\nmetrics = ['stability_H']\n"
           "schedule.eta = 0.1\nmodel = { kind = 'logistic', data = { rows = 30, d = 3 } }")
           .problem;
  Problem unsorted = problem;
  unsorted.tuned = false;
  const std::vector<double> expected = each_replicate(unsorted, 0, 5000);
  const std::vector<double> actual = each_replicate(problem, 0, 5000);
  for (std::size_t r = 0; r < expected.size(); ++r)
    ASSERT_NEAR(actual[r], expected[r], 1e-4 * expected[r] + 1e-15) << r;
}

TEST(DeviceWaves, ChunksMergedOnTheDeviceHaveTheBitsOfTheHostsTree) {
  auto problem = std::make_shared<Problem>(
      *point_of("n = 9\nsteps = 5\ntwins = 2\ncheckpoints = 2\nschedule.eta = 0.1\nmodel.d = 2").problem);
  problem->chunk = 2;
  for (const bool on_ladder : {false, true}) {
    MergeTree merged(2, on_ladder);
    MergeTree apart(2, on_ladder);
    std::array jobs = {merged.job_for(problem, 6, 201), Job{problem, 6, 201, {}}};
    JobSignals signals;
    ASSERT_TRUE(device().run(jobs, signals));
    merged.add(jobs[0]);
    apart.add(jobs[1]);
    EXPECT_EQ(jobs[0].moments.size(), apart.nodes().size() * problem->cells());
    EXPECT_EQ(merged.replicates(), 201);
    EXPECT_EQ(std::memcmp(merged.total().data(), apart.total().data(), problem->cells() * sizeof(Moments)),
              0);
  }
}

TEST(DevicePrecision, AutoStaysWithinATenthOfAPercentOfDoubleAtTinySteps) {
  if (emulated()) GTEST_SKIP() << "three million steps take the emulator too long";
  for (const char* model :
       {"{ d = 8, H.decay = 1 }", "{ kind = 'logistic', data = { rows = 256, d = 8 } }"}) {
    Experiment experiment =
        Experiment::from_text("n = 1e6\nsteps = 3e6\nschedule.eta = 1e-6\ncheckpoints = 1\ntwins = 8");
    const SweepPoint chosen = point_of(experiment.set("model", model));
    EXPECT_EQ(chosen.problem->precision, Precision::kCompensated);
    const std::vector<Moments> single = simulate(chosen.problem, 4, device());
    const std::vector<Moments> wide =
        simulate(point_of(experiment.set("precision", "f64")).problem, 4, device());
    for (std::size_t i = 0; i < wide.size(); ++i)
      EXPECT_NEAR(single[i].mean / wide[i].mean, 1, 1e-3) << model;
  }
}

TEST(DeviceStreams, RejectedDrawsAreRedrawnAsTheScalarSamplerDoes) {
  // At this n three draws in ten are rejected. A twin's one hit then lands only if both agree on the slot.
  const SweepPoint point = point_of(
      "n = 1500000000\nsteps = 40\ncheckpoints = 1\ntwins = 1\nmetrics = ['stability_H']\nschedule.eta = "
      "0.01\nmodel.d = 2");
  for (const double value : each_replicate(*point.problem, 0, 64)) EXPECT_GT(value, 0);
}

}  // namespace
}  // namespace twinsgd::test
