// Risks and test errors from blocks of the pool.
#include "geometry/expansion.hpp"
#include "tests/support/paths.hpp"
#include "theory/interval.hpp"

namespace twinsgd::test {
namespace {

/// The point with `blocks` for each metric, or with all that there are.
SweepPoint with_blocks(SweepPoint point, u32 blocks = 0) {
  const auto problem = std::make_shared<Problem>(*point.problem);
  SampledRisks sampled{point.geometry->row_blocks(), {}};
  for (const u64 t : problem->checkpoints) {
    SampledCheckpoint& at =
        sampled.checkpoints.emplace_back(point.path->sampled_at(problem->schedule.total(0, t), true));
    at.risk_blocks = at.error_blocks = blocks > 0 ? blocks : sampled.blocks->count();
  }
  problem->sampled = std::make_shared<SampledRisks>(std::move(sampled));
  point.problem = problem;
  return point;
}

/// Gives the oracle the gap's control variate: each row's loss at the centre, and its linear change from
/// there to the noise-free iterate. A number that is the same for every row, such as the ridge, cancels.
void tell_oracle_of_control(const DenseModel& model, SweepPoint& point) {
  const auto problem = std::make_shared<Problem>(*point.problem);
  const auto d = model.start.size();
  const auto margins = [&](const std::vector<double>& w) -> Eigen::ArrayXd {
    return model.rows.leftCols(d) * view_of(point.geometry->to_original(w));
  };
  const auto losses = [&](const Eigen::ArrayXd& m) -> Eigen::ArrayXd {
    if (model.kind == kLogistic) return (-m).exp().log1p();
    return (m - model.rows.col(d).array()).square() / 2;
  };
  problem->gap_baseline.clear();
  for (const SampledCheckpoint& at : problem->sampled->checkpoints) {
    const Eigen::ArrayXd m = margins(at.expansion->centre);
    const Eigen::ArrayXd slopes = (losses(m + 1e-5) - losses(m - 1e-5)) / 2e-5;
    const Eigen::ArrayXd control =
        losses(m) - losses(margins(problem->space->optimum)) + slopes * (margins(at.noise_free) - m);
    problem->gap_baseline.insert(problem->gap_baseline.end(), control.begin(), control.end());
  }
  point.problem = problem;
}

TEST(DeviceSampledRisks, AllBlocksTogetherMatchTheDenseOracle) {
  for (const ModelKind kind : {kLogistic, kLeastSquares}) {
    for (const auto& [d, split] : {std::pair(1, false), {7, true}, {20, false}, {70, true}}) {
      SCOPED_TRACE(fmt::format("{} d = {}", kind.name(), d));
      PathCase c = random_case(kind, d, true, 300);
      c.experiment.set("metrics", kind == kLogistic
                                      ? "[test_error, excess_risk, stability_H, generalization_gap]"
                                      : "[generalization_gap, excess_risk]");
      c.experiment.set("n", "70")
          .set("steps", "40")
          .set("checkpoints", d == 7 ? "60" : "3")
          .set("twins", "1");
      // This step takes some iterates far from their centre.
      if (d == 20 && kind == kLogistic) c.experiment.set("schedule.eta", "3");
      if (split) c.experiment.set("model.resampling", "split").set("average", "uniform");
      SweepPoint point = with_blocks(point_of(c.experiment));
      tell_oracle_of_control(c.model, point);
      expect_same_paths(c, point, 1, 3, false);
    }
  }
}

TEST(DeviceSampledRisks, OneBlockHasTheMeanOfTheWholePool) {
  PathCase c = random_case(kLogistic, 3, true, 700);
  // A large step takes the iterates far from their centre, so that the blocks have much to estimate.
  c.experiment.set("metrics", "[excess_risk, test_error]").set("steps", "6").set("checkpoints", "2");
  const SweepPoint point = point_of(c.experiment.set("schedule.eta", "3"));
  constexpr int kReplicates = 2000;
  const std::vector<double> whole = each_replicate(*point.problem, 0, kReplicates);
  const std::vector<double> sampled = each_replicate(*with_blocks(point, 1).problem, 0, kReplicates);
  std::vector<double> errors(whole.size());
  for (std::size_t i = 0; i < errors.size(); ++i) errors[i] = sampled[i] - whole[i];
  const std::size_t cells = point.problem->cells();
  for (std::size_t cell = 0; cell < cells; ++cell) {
    const Moments error = summarize(&errors[cell], kReplicates, cells);
    EXPECT_GT(standard_error(error), 1e-5) << cell;
    EXPECT_NEAR(error.mean, 0, 4.5 * standard_error(error)) << cell;
  }
}

TEST(RowBlocks, WeighEveryRowAlikeAndAlwaysHoldTheLongest) {
  Instances random(3);
  for (const int rows : {1, 63, 64, 700, 5000}) {
    for (const double spread : {0.0, 1.0, 4.0}) {
      Vector sizes = (spread * random.normals(rows, 1)).array().exp();
      // Each dwarfs the next, so that scaling by the largest alone would miss the others.
      for (int i = 0; i < std::min(rows, 3); ++i) sizes[i] = std::pow(1e8, 4 - i);
      const RowBlocks blocks = deal_rows(sizes);
      std::vector<double> weights(rows);
      std::vector<int> longest(blocks.count());
      for (std::size_t entry = 0; entry < blocks.rows.size(); ++entry) {
        weights.at(blocks.rows[entry]) += blocks.weights[entry] / blocks.count();
        longest[entry / kBlockRows] += blocks.rows[entry] < 3 && blocks.weights[entry] > 0 ? 1 : 0;
      }
      EXPECT_THAT(weights, ::testing::Each(::testing::DoubleNear(1.0 / rows, 1e-12 / rows))) << rows;
      EXPECT_THAT(longest, ::testing::Each(std::min(rows, 3))) << rows;
    }
  }
}

}  // namespace
}  // namespace twinsgd::test
