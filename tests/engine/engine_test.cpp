// The merge tree, the ladder, shards and CSV cells.
#include <random>
#include <utility>

#include "engine/plan.hpp"
#include "store/csv.hpp"
#include "tests/support/harness.hpp"

namespace twinsgd::test {
namespace {

std::vector<Node> random_chunks(u64 replicates, std::mt19937& random) {
  std::vector<Node> chunks;
  for (u64 first = 0; first < replicates; first += 16) {
    std::vector<double> values(std::min<u64>(16, replicates - first));
    for (double& value : values) value = std::exponential_distribution<>()(random);
    chunks.push_back(
        {first, values.size(),
         std::make_shared<std::vector<Moments>>(1, summarize(values.data(), int(values.size()), 1))});
  }
  return chunks;
}

std::array<double, 4> numbers_of(const std::vector<Moments>& cells) {
  return {cells[0].count, cells[0].mean, cells[0].m2, cells[0].m3};
}

TEST(Ledgers, GiveTheSameBitsForAnyOrderAndAnyRepeats) {
  std::mt19937 random(5);
  for (int trial = 0; trial < 100; ++trial) {
    Description description;
    description.chunk = 16;
    description.checkpoints = {1};
    description.metrics = {kExcessRisk};
    description.replicates = 1 + random() % 5000;
    description.target_error = trial % 2 == 0 ? 0 : 0.025;
    std::vector<Node> chunks = random_chunks(description.replicates, random);
    PointProgress ordered(description, {0, description.replicates});
    for (const Node& chunk : chunks) ordered.add({chunk});
    PointProgress shuffled(description, {0, description.replicates});
    std::shuffle(chunks.begin(), chunks.end(), random);
    for (const Node& chunk : chunks) shuffled.add({chunk, chunks[random() % chunks.size()]});
    ASSERT_TRUE(ordered.complete() && shuffled.complete());
    ASSERT_EQ(numbers_of(shuffled.total()), numbers_of(ordered.total()));
    // An exponential's coefficient of variation is 1, so the target needs about 1,600 replicates.
    if (description.target_error > 0 && description.replicates > 2500) {
      EXPECT_NEAR(ordered.total()[0].count, 1700, 450);
    } else if (description.target_error == 0) {
      EXPECT_EQ(ordered.total()[0].count, description.replicates);
    }
  }
}

TEST(Ledgers, ClaimExactlyWhatIsMissing) {
  std::mt19937 random(6);
  Description description;
  description.chunk = 16;
  description.replicates = 1000;
  PointProgress progress(description, {0, 1000});
  std::vector<int> seen(1000);
  for (const Node& chunk : random_chunks(900, random)) {
    if (chunk.count == 16 && random() % 2 == 0) continue;
    progress.add({chunk});
    // The partial chunk of a shorter run must be computed again.
    if (chunk.count == 16) std::fill_n(seen.begin() + std::ptrdiff_t(chunk.first), 16, 1);
  }
  for (Share share = progress.claim(50); share.size() > 0; share = progress.claim(50)) {
    for (u64 r = share.first; r < share.end; ++r) ++seen[r];
  }
  EXPECT_THAT(seen, ::testing::Each(1));
}

TEST(Shards, CoverEveryReplicateOnceAndBalanceTheCost) {
  const Experiment experiment = Experiment::from_text(
      "n = 100\nreplicates = 5000\ncheckpoints = [10]\nschedule.eta = 0.1\nmodel.d = 2\n"
      "sweep.steps = [100000, -1, 300, 20000, 50]");
  // The two long points have a second tier, of 10 updates.
  const double total = (120350.0 + 2 * 10) * 5000 * 16;
  for (const std::size_t count : {1, 2, 3, 7, 5000}) {
    std::vector<u64> next(5);
    for (std::size_t index = 0; index < count; ++index) {
      Plan plan(experiment);
      plan.split({index, count});
      double cost = 0;
      for (std::size_t point = plan.first_point(); point < plan.end_point(); ++point) {
        const Share share = plan.stretch().share_of(point, 5000);
        ASSERT_EQ(share.first, std::exchange(next[point], share.end));
        cost += plan.pair_steps_of(point);
      }
      if (count < 10) {
        EXPECT_NEAR(cost * double(count) / total, 1, 0.02);
      }
    }
    EXPECT_THAT(next, ::testing::Each(5000));
  }
}

TEST(CsvCells, KeepFormulasAsTextAndNumbersAsNumbers) {
  const auto cell = [](const char* text) {
    std::string row;
    add_text(row, text);
    return row;
  };
  EXPECT_EQ(cell("=1+1"), "'=1+1,");
  EXPECT_EQ(cell("-2+3"), "'-2+3,");
  EXPECT_EQ(cell(" @SUM(\"a\",1)"), "\"' @SUM(\"\"a\"\",1)\",");
  EXPECT_EQ(cell("-2.5e-3"), "-2.5e-3,");
}

TEST(CsvCells, RoundTripEveryDouble) {
  std::mt19937_64 random(7);
  for (int i = 0; i < 10000; ++i) {
    const auto number = same_bits<double>(random());
    std::string row;
    add_number(row, number);
    ASSERT_TRUE(std::isfinite(number) ? std::strtod(row.c_str(), nullptr) == number : row == ",") << row;
  }
}

}  // namespace
}  // namespace twinsgd::test
