// Experiment files: what they mean, and how faults are reported.
#include <fstream>
#include <set>

#include "tests/support/harness.hpp"

namespace twinsgd::test {
namespace {

using ::testing::ElementsAre;

constexpr const char* kValid = "n = 100\nsteps = 1000\n[schedule]\neta = 0.1\n[model]\nd = 2\n";

std::string key_text(const Experiment& experiment) {
  Inputs inputs;
  return key_of(Sweep(experiment).settings_at(0, inputs), inputs).text;
}

template <class Action>
std::string fault_of(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no fault";
}

TEST(Faults, NameTheKeyAndTheCause) {
  const std::vector<std::array<const char*, 3>> cases = {
      {"model.H", "[[1, 2], [2, 1]]", "model.H is not positive definite"},
      {"model.H", "[[1, 0.5], [0.4, 1]]", "model.H is not symmetric"},
      {"model.H", "[1, 0]", "model.H is not positive definite"},
      {"model.H", "[[1, 0], [0]]", "model.H has 2 rows, but one of length 1"},
      {"model.H", "[1, 2, 3]", "model.H gives d = 3"},
      {"model.H", "H.mtx", "{ file = \"H.mtx\" }"},
      {"model.Sigma", "[1, -1]", "model.Sigma is not positive semidefinite"},
      {"model.mean", "[1]", "model.mean gives d = 1"},
      {"model.alpha", "nan", "model.alpha must be a finite number"},
      {"model.d", "100001", "model.d must be a whole number from 1 to 100000"},
      {"model.lambda", "0.1", "model.lambda belongs to the logistic model"},
      {"model.Sigam", "H", "did you mean model.Sigma?"},
      {"model.seed", "1", "seed belongs above the first [table]"},
      {"preconditioner", "[1, inf]", "preconditioner must be a finite number"},
      {"preconditioner", "inverse-hesian", "did you mean \"inverse-hessian\"?"},
      {"preconditioner", "{ power = 1, inexact = 2 }", "preconditioner has other keys"},
      {"replicates", "-5", "replicates must be a whole number"},
      {"replicats", "5", "did you mean replicates?"},
      {"eta", "5", "did you mean schedule.eta?"},
      {"n", "2.5", "n must be a whole number"},
      {"start", "[1]", "start has 1 numbers, but d = 2"},
      {"checkpoints", "[5000]", "checkpoints has t = 5000"},
      {"sampling", "single-pass", "a single pass has only n = 100"},
      {"schedule.kind", "harmonic", "schedule.c is missing"},
      {"schedule.eta", "0", "schedule.eta must be a number above 0"},
      {"metrics", "[]", "metrics must be a list of at least one"},
      {"sweep.replicates", "[1]", "sweep.replicates cannot be swept"},
      {"sweep.n", "{ from = 1, to = 9, count = 1e9 }", "sweep.n.count must be a whole number"},
      {"sweep", "{ seed = { from = 1, to = 2000, count = 2000 }, n = { from = 1, to = 2000, count = 2000 } }",
       "past 1000000 points"},
  };
  for (const auto& [key, value, message] : cases) {
    Experiment experiment = Experiment::from_text(kValid).set(key, value);
    EXPECT_THAT(fault_of([&] { point_of(experiment); }), ::testing::HasSubstr(message))
        << key << " = " << value;
  }
}

TEST(Faults, GiveTheFileAndLine) {
  const auto fault = [](const std::string& text) {
    return fault_of([&] { point_of(Experiment::from_text(text, "a.toml")); });
  };
  EXPECT_THAT(fault(std::string(kValid) + "alpha = -1"), ::testing::StartsWith("a.toml:7: model.alpha"));
  EXPECT_THAT(fault("n = 1\nsampling = \xE2\x80\x9Csingle\xE2\x80\x9D"),
              ::testing::ContainsRegex("^a.toml:2: .*straight quotes"));
  EXPECT_THAT(fault("n = 1\nN = 2"), ::testing::HasSubstr("n is given twice"));
  std::string deep = "a";
  for (int i = 0; i < 100000; ++i) deep += ".a";
  EXPECT_THAT(fault(deep + " = 1"), ::testing::StartsWith("a.toml:1: more than 32 dots"));
  EXPECT_THAT(fault("n = " + std::string(100000, '[')), ::testing::StartsWith("a.toml:1:"));
}

TEST(Faults, InverseCovarianceIsRefusedWhereSigmaIsSingular) {
  Experiment experiment = Experiment::from_text(kValid).set("model.Sigma", "[[1, 1], [1, 1]]");
  EXPECT_NEAR(point_of(experiment).geometry->tau(), 2, 1e-14);
  EXPECT_THAT(fault_of([&] { point_of(experiment.set("preconditioner", "inverse-covariance")); }),
              ::testing::HasSubstr("Sigma is singular"));
}

TEST(ExperimentFiles, AsPeopleTypeThemMeanTheSame) {
  const ScratchFolder folder;
  std::ofstream(folder.path() / "a.toml")
      << "\xEF\xBB\xBFN = 1e2\r\nEpochs = 10\r\nsampling = 'With_Replacement'\r\n"
         "[Schedule]\r\nETA = 0.10\r\n[MODEL]\r\nD = 2.0\r\nalpha = 1\r\nh = \"Identity\"";
  EXPECT_EQ(key_text(Experiment::from_file(folder.path() / "a.toml")),
            key_text(Experiment::from_text(kValid)));
}

TEST(ExperimentFiles, CheckpointsAreSortedAndEndAtSteps) {
  Experiment experiment = Experiment::from_text(kValid);
  EXPECT_THAT(point_of(experiment.set("checkpoints", "4")).problem->checkpoints,
              ElementsAre(1, 10, 100, 1000));
  EXPECT_THAT(point_of(experiment.set("checkpoints", "[30, 2, 30]")).problem->checkpoints,
              ElementsAre(2, 30, 1000));
}

TEST(Sweeps, RunInTheOrderWrittenWithTheLastKeyFastest) {
  const Experiment experiment = Experiment::from_text(std::string(kValid) + R"([sweep]
    seed = { from = 1, to = 2, count = 5 }
    schedule.eta = { from = 0.001, to = 0.1, count = 3, scale = "log" }
    preconditioner = ["jacobi", { power = 0.5 }])");
  const Sweep sweep(experiment);
  Inputs inputs;
  EXPECT_THAT(sweep.keys(), ElementsAre("seed", "schedule.eta", "preconditioner"));
  ASSERT_EQ(sweep.size(), 12);
  EXPECT_THAT(sweep.values_at(3), ElementsAre("1", "0.01", "{ power = 0.5 }"));
  EXPECT_THAT(sweep.values_at(10), ElementsAre("2", "0.1", "jacobi"));
  EXPECT_EQ(sweep.settings_at(3, inputs).schedule.eta, 0.01);
  EXPECT_EQ(Sweep(Experiment(experiment).set("seed", "9")).size(), 6) << "--set overrides a swept key";
}

TEST(ResultKeys, ChangeWithEverythingThatChangesAResult) {
  const std::string usual = key_text(Experiment::from_text(kValid));
  std::set<std::string> keys = {usual};
  for (const auto& [key, value] : std::vector<std::pair<const char*, const char*>>{
           {"n", "101"},
           {"steps", "999"},
           {"seed", "1"},
           {"estimator", "plain"},
           {"twins", "8"},
           {"checkpoints", "5"},
           {"metrics", "stability_I"},
           {"precision", "f64"},
           {"start", "optimum"},
           {"start", "[1, 1]"},
           {"preconditioner", "jacobi"},
           {"preconditioner", "[1, 2]"},
           {"preconditioner", "[2, 1]"},
           {"preconditioner.power", "1"},
           {"preconditioner.power", "2"},
           {"normalize_preconditioner", "true"},
           {"schedule.eta", "0.2"},
           {"schedule", "{ kind = 'harmonic', eta = 0.1, c = 1 }"},
           {"schedule.kind", "prop-4.6"},
           {"model.d", "3"},
           {"model.H.decay", "1"},
           {"model.H", "{ decay = 1, rotate = 0 }"},
           {"model.Sigma.decay", "1"},
           {"model.alpha", "2"},
           {"model.mean", "[0, 1]"},
           {"model.kind", "warped"}}) {
    EXPECT_TRUE(keys.insert(key_text(Experiment::from_text(kValid).set(key, value))).second)
        << key << " = " << value;
  }
  EXPECT_EQ(key_text(Experiment::from_text(kValid).set("replicates", "7").set("target_error", "0.1")), usual);
}

}  // namespace
}  // namespace twinsgd::test
