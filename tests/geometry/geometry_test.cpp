// Preconditioners and constants against values worked out by hand.
#include "tests/support/harness.hpp"

namespace twinsgd::test {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;

Geometry geometry_of(const std::string& model, const std::string& preconditioner = "identity",
                     bool normalize = false) {
  Experiment experiment = Experiment::from_text("n = 10\nsteps = 10\nschedule.eta = 0.1");
  experiment.set("model", model)
      .set("preconditioner", preconditioner)
      .set("normalize_preconditioner", normalize ? "true" : "false");
  return *point_of(experiment).geometry;
}

TEST(Preconditioners, GiveTheStatedEigenvaluesOfPH) {
  const std::map<std::string, std::vector<double>> expected = {{"identity", {1, 4, 0.25}},
                                                               {"inverse-hessian", {1, 1, 1}},
                                                               {"jacobi", {1, 1, 1}},
                                                               {"inverse-covariance", {10, 2, 0.125}},
                                                               {"{ power = 0.5 }", {1, 2, 0.5}},
                                                               {"{ inexact = 2 }", {1, 0.5, 2}},
                                                               {"{ epsilon = 0.1 }", {0.1, 4, 0.25}},
                                                               {"[3, 2, 1]", {3, 8, 0.25}}};
  for (const auto& [P, s] : expected) {
    EXPECT_THAT(geometry_of("{ H = [1, 4, 0.25], Sigma = [0.1, 2, 2] }", P).s,
                Pointwise(DoubleNear(1e-14), s))
        << P;
  }
  EXPECT_THAT(geometry_of("{ H = [1, 4] }", "identity", true).s, Pointwise(DoubleNear(1e-14), {0.25, 1.0}));
  EXPECT_NEAR(geometry_of("{ H = [[4, 1], [1, 1]] }", "jacobi").kappa(), 3, 1e-13);
}

TEST(Matrices, RotatingHAndSigmaTogetherChangesNoConstant) {
  const Geometry plain = geometry_of("{ d = 6, H.decay = 1, Sigma.decay = 2 }", "{ power = 0.3 }");
  const Geometry rotated = geometry_of(
      "{ d = 6, H = { decay = 1, rotate = 7 }, Sigma = { decay = 2, rotate = 7 } }", "{ power = 0.3 }");
  EXPECT_THAT(rotated.noise, Pointwise(DoubleNear(1e-13), plain.noise));
  EXPECT_NEAR(plain.tau(), 2.45, 1e-13);
  EXPECT_TRUE(rotated.space->noise_cholesky.empty()) << "diagonal noise must not cost a matrix product";
}

TEST(Matrices, AQuarterTurnReversesTheAxes) {
  EXPECT_NEAR(geometry_of("{ d = 2, H.decay = 1, Sigma = { decay = 1, turn = 90 } }").tau(), 0.5 + 2, 1e-13);
}

TEST(WarpedModel, IsNotConvexAtTwoAndBetaIsItsLargestCurvature) {
  const Geometry geometry = geometry_of("{ kind = 'warped', d = 1, warp = 2, box = 3 }");
  const auto loss = [](double u) { return std::pow(u + 2 * std::tanh(u) - 3, 2) / 2; };
  double least = 1;
  double most = 1;
  for (int i = -5000; i < 5000; ++i) {
    const double u = i * 1e-3;
    const double curvature = (loss(u + 1e-4) - 2 * loss(u) + loss(u - 1e-4)) / 1e-8;
    least = std::min(least, curvature);
    most = std::max(most, curvature);
  }
  EXPECT_LT(least, 0);
  EXPECT_EQ(geometry.alpha, 0);
  EXPECT_NEAR(geometry.beta, most, 1e-4);
}

TEST(SyntheticRows, HaveVariancesThatDecayAndSumToOne) {
  const Geometry geometry =
      geometry_of("{ kind = 'logistic', data = { rows = 40000, d = 3, decay = 1 }, lambda = 1e-9 }");
  const double tolerance = 4.5 * std::sqrt(2.0 / 40000);
  EXPECT_NEAR(4 * geometry.facts.H_max / (6.0 / 11), 1, tolerance);
  EXPECT_NEAR(4 * geometry.facts.H_min / (2.0 / 11), 1, tolerance);
  EXPECT_NEAR(
      geometry_of("{ kind = 'logistic', data = { rows = 40000, d = 3, label_noise = 0.5 } }").facts.f_star,
      std::log(2), 1e-3);
}

}  // namespace
}  // namespace twinsgd::test
