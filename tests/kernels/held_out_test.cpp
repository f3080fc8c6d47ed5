// Least squares, splits of a pool, and the metrics of published experiments, path by path.
#include "tests/support/paths.hpp"

namespace twinsgd::test {
namespace {

PathCase held_out_case(ModelKind kind, int d, int rows, bool split) {
  PathCase c = random_case(kind, d, true, rows);
  const std::string_view usual = kAllMetrics;
  c.experiment.set("metrics",
                   fmt::format("[distance, {}{}", kind == kLogistic ? "test_error, " : "", usual.substr(1)));
  c.experiment.set("steps", "30").set("checkpoints", "[3, 12]");
  if (split) c.experiment.set("model.resampling", "split");
  return c;
}

TEST(DeviceHeldOut, PlainSgdMatchesTheDenseOracle) {
  int turn = 0;
  for (const ModelKind kind : {kLogistic, kLeastSquares}) {
    for (const bool split : {false, true}) {
      for (const int d : {1, 7, 20, 70}) {
        for (const char* twins : {"1", "6"}) {
          SCOPED_TRACE(fmt::format("{} split = {} d = {} twins = {}", kind.name(), split, d, twins));
          PathCase c = held_out_case(kind, d, std::array{12, 21, 300}[turn % 3], split);
          c.experiment.set("twins", twins).set("estimator", turn++ % 5 == 0 ? "plain" : "weighted");
          expect_same_paths(c, 0, 2);
        }
      }
    }
  }
}

TEST(DeviceHeldOut, OtherMethodsMatchTheDenseOracle) {
  for (const ModelKind kind : {kLogistic, kLeastSquares}) {
    for (const char* rule : {"{ momentum = 0.7 }", "{ kind = 'adam', epsilon = 1e-2 }"}) {
      PathCase c = held_out_case(kind, 5, 40, true);
      c.experiment.set("optimizer", rule).set("batch", "2").set("sampling", "reshuffle").set("twins", "3");
      expect_same_paths(c, 0, 2);
      c.experiment.set("average", "uniform").set("sampling", "shuffle-once").set("schedule.eta", "0.03");
      expect_same_paths(c, 0, 2);
    }
  }
}

TEST(DeviceHeldOut, DistanceOnModelsWithoutAPoolMatchesTheDenseOracle) {
  for (const ModelKind kind : {kQuadratic, kWarped}) {
    PathCase c = random_case(kind, 5, kind == kQuadratic);
    expect_same_paths({c.model, c.experiment.set("metrics", "distance").set("steps", "20").set("twins", "3")},
                      0, 3);
  }
}

TEST(DeviceHeldOut, ASplitWithNoTableOfRowsMatchesTheDenseOracle) {
  for (const ModelKind kind : {kLogistic, kLeastSquares}) {
    // So few draws that the CPU does not list the sample either.
    PathCase c = held_out_case(kind, 3, 290, true);
    SweepPoint point = point_of(c.experiment.set("n", "200").set("twins", "2"));
    const auto problem = std::make_shared<Problem>(*point.problem);
    problem->most_counted_rows = Reshuffle::kMostInAWord;
    ASSERT_FALSE(problem->counts_rows());
    point.problem = problem;
    expect_same_paths(c, point, 0, 5);
  }
}

TEST(DeviceHeldOut, RowsThatShareNoFeatureWithTheSampleAreTies) {
  // Each row has a feature of its own, so every held-out margin is 0. The simulation basis is rotated all the
  // same, by the last two rows, which are alike.
  Matrix rows = Matrix::Identity(9, 9);
  rows.row(7) << 0, 0, 0, 0, 0, 0, 0, 0.6, 0.8;
  rows.row(8) << 0, 0, 0, 0, 0, 0, 0, -1.6, 1.2;
  Experiment experiment = Experiment::from_text(
      "n = 4\nsteps = 50\ncheckpoints = 3\nmetrics = ['test_error']\nschedule.eta = 0.3\n"
      "model = { kind = 'logistic', data.array = 'pool', resampling = 'split' }");
  experiment.attach("pool", array_of(rows), {"a", "b", "a", "b", "b", "a", "b", "a", "b"});
  for (const Problem& problem : each_way_to_run(*point_of(experiment).problem)) {
    for (const double value : each_replicate(problem, 0, 30)) EXPECT_DOUBLE_EQ(value, 0.5);
  }
}

TEST(Split, APlaceIsFoundAgainFromItsRow) {
  for (const u32 rows : {17U, 100U, 1000U, 65537U}) {
    const SampleShape shape = SampleShape::of(rows, 1);
    const IndexStream stream{{key_of(3, Purpose::kSample), rows}, shape};
    for (u32 place = 0; place < rows; ++place)
      ASSERT_EQ(Reshuffle::place_of(stream, 1, Reshuffle::permuted(stream, 1, place)), place);
  }
}

}  // namespace
}  // namespace twinsgd::test
