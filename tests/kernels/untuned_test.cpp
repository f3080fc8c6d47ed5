// A model and a stage that only the definition has.
#include <gtest/gtest.h>

#include "engine/description.hpp"
#include "models/pool_model.hpp"
#include "tests/support/paths.hpp"

namespace twinsgd::test {
namespace {

using training::Expression, training::Points, training::Tensor;

/// Logistic regression once more, so that the dense oracle can check it.
class OwnModel : public training::Model {
  Tensor losses(const Tensor& x, const Points& points) const override {
    return training::softplus(-agreements(x, points));
  }
  Tensor gradient(const Tensor& x, const Points& points, const Expression& weights) const override {
    return multiply(-weights * points.targets / (1 + exp(agreements(x, points))), points.features);
  }
  Tensor mistakes(const Tensor& x, const Points& points) const override { return agreements(x, points) < 0; }

  static Expression agreements(const Tensor& x, const Points& points) {
    return points.targets * multiply(x, points.features.transposed());
  }
};

Geometry own_geometry(const LoadedModel& loaded) {
  return geometry_of_loss(loaded, int(loaded.d),
                          [](training::Operations&) { return std::make_unique<OwnModel>(); });
}

SweepPoint with_own_model(const Experiment& experiment, Inputs& inputs) {
  static const ModelEntry entry = pool_entry("own", true, own_geometry);
  Settings settings = Sweep(experiment).settings_at(0, inputs);
  settings.model.kind = &entry;
  return make_point(settings, inputs);
}

std::set<std::string> claims_that_apply(const Description& description) {
  std::set<std::string> names;
  for (const ClaimRow& row : description.claims) {
    if (row.bound.unmet.empty()) names.insert(row.claim);
  }
  return names;
}

TEST(DeviceUntuned, AModelWithOnlyALossMatchesTheDenseOracle) {
  PathCase c = random_case(kLogistic, 5, true);
  c.experiment.set("metrics", "[distance, stability_I, loss_stability, test_error]").set("twins", "3");
  c.experiment.set("steps", "20")
      .set("checkpoints", "3")
      .set("optimizer", "{ kind = 'adam', epsilon = 0.01 }");
  Inputs inputs;
  EXPECT_THROW(with_own_model(c.experiment, inputs), InputError);
  c.model.P.setIdentity();
  expect_same_paths(c, with_own_model(c.experiment.set("preconditioner", "identity"), inputs), 0, 3);
}

TEST(DeviceUntuned, AModelWithOnlyALossMeetsEquation3AndNoOtherClaim) {
  PathCase c = random_case(kLogistic, 2, true);
  c.experiment.set("metrics", "[generalization_gap, loss_stability, stability_Pinv]")
      .set("preconditioner", "identity");
  Inputs inputs;
  const SweepPoint point = with_own_model(
      c.experiment.set("steps", "6").set("checkpoints", "1").set("twins", "2").set("start", "0"), inputs);
  const Description description = describe(point, inputs);
  EXPECT_EQ(claims_that_apply(description), std::set<std::string>{"eq-3"});
  const std::vector<Estimate> found =
      conclude(description, simulate(point.problem, 500, device()), "").result.estimates;
  EXPECT_GT(found[0].mean, 5 * found[0].standard_error);
  EXPECT_NEAR(found[0].mean, found[1].mean,
              4.5 * std::hypot(found[0].standard_error, found[1].standard_error));
}

TEST(DeviceUntuned, AStageActsAndTakesThePointOutOfTheTheory) {
  Inputs inputs;
  Settings settings =
      Sweep(Experiment::from_text(
                "n = 9\nsteps = 5\ntwins = 2\ncheckpoints = 1\nschedule.eta = 0.1\nmodel.d = 3"))
          .settings_at(0, inputs);
  settings.stages.push_back({[](training::Update& u) { u.x = 2 * u.x / sqrt(sum(square(u.x))); }, " sphere"});
  settings.method.untuned = true;
  const SweepPoint point = make_point(settings, inputs);
  // The excess risk is half of the squared length.
  EXPECT_NEAR(simulate(point.problem, 4, device())[2].mean, 2, 1e-12);
  const Description description = describe(point, inputs);
  EXPECT_TRUE(std::isnan(description.exact[2]));
  EXPECT_EQ(claims_that_apply(description), std::set<std::string>());
  EXPECT_EQ(description.facts.precision, "f64");
}

}  // namespace
}  // namespace twinsgd::test
