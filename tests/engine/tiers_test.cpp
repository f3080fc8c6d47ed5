// How checkpoints are split into tiers, and what that does to the work and the error.
#include "engine/tiers.hpp"

#include <random>

#include "problem/dynamics.hpp"
#include "tests/support/harness.hpp"
#include "theory/interval.hpp"

namespace twinsgd::test {
namespace {

using Tiers = std::vector<std::vector<u64>>;

Experiment tiered_experiment() {
  return Experiment::from_text(R"(
    n = 1024
    steps = 4096
    checkpoints = [1, 2, 100, 200, 2000]
    metrics = ["stability_H"]
    schedule.eta = 0.05
    model = { d = 8, H.decay = 1 })");
}

Tiers tiers_of(const Experiment& experiment) {
  Inputs inputs;
  return Sweep(experiment).settings_at(0, inputs).tiers();
}

TEST(Tiers, HoldTheCheckpointsWithinAFactorOfThree) {
  EXPECT_EQ(tiers_of(tiered_experiment()), (Tiers{{2000, 4096}, {100, 200}, {1, 2}}));
}

TEST(Tiers, AreNotMadeWhereTheyCannotPay) {
  EXPECT_EQ(tiers_of(tiered_experiment().set("estimator", "plain")).size(), 1);
  EXPECT_EQ(tiers_of(tiered_experiment().set("metrics", "excess_risk")).size(), 1);
  EXPECT_EQ(tiers_of(tiered_experiment().set("checkpoints", "[1, 2]").set("steps", "511")).size(), 1);
  EXPECT_EQ(tiers_of(tiered_experiment().set("checkpoints", "[1000, 2000, 3000]")).size(), 1);
}

TEST(Tiers, CoverEachCheckpointOnceForAtMostHalfAsManyUpdatesAgain) {
  std::mt19937_64 random(3);
  for (int trial = 0; trial < 300; ++trial) {
    const u64 steps = 1 + (random() >> (28 + random() % 34));
    Experiment experiment = tiered_experiment();
    experiment.set("steps", std::to_string(steps)).set("checkpoints", std::to_string(1 + random() % 60));
    Inputs inputs;
    const Settings settings = Sweep(experiment).settings_at(0, inputs);
    std::vector<u64> joined;
    for (const std::vector<u64>& tier : settings.tiers()) {
      ASSERT_FALSE(tier.empty());
      joined.insert(joined.begin(), tier.begin(), tier.end());
    }
    ASSERT_EQ(joined, settings.checkpoints);
    ASSERT_LE(2 * settings.updates_each(), 3 * steps);
  }
}

TEST(Tiers, CountTheirPairSteps) {
  for (const char* metrics : {"[stability_H]", "[stability_H, excess_risk]"}) {
    const SweepPoint point = point_of(tiered_experiment().set("metrics", metrics));
    Job job{point.problem, 0, 3, {}};
    JobSignals signals;
    ASSERT_TRUE(run_with_tiers(device(), {&job, 1}, signals));
    EXPECT_EQ(signals.pair_steps, 3 * 16 * (4096 + 200 + 2));
    EXPECT_EQ(pair_steps_with_tiers(point.problem), 16 * (4096 + 200 + 2));
    EXPECT_EQ(point.settings.pair_steps_each(), 16 * (4096 + 200 + 2));
  }
}

TEST(Tiers, LowerTheWorstVarianceByMoreThanTheyCost) {
  const SweepPoint point = point_of(tiered_experiment().set("checkpoints", "20"));
  const auto whole = std::make_shared<Problem>(*point.problem);
  whole->tiers.clear();
  whole->importance = importance_weights(Dynamics(*point.geometry, *whole), whole->checkpoints);
  const auto work_for_unit_error = [](const std::shared_ptr<const Problem>& problem) {
    double worst = 0;
    for (const Moments& cell : simulate(problem, 4096, device()))
      worst = std::max(worst, standard_error(cell) / cell.mean);
    return worst * worst * double(pair_steps_with_tiers(problem));
  };
  EXPECT_LT(2 * work_for_unit_error(point.problem), work_for_unit_error(whole));
}

}  // namespace
}  // namespace twinsgd::test
