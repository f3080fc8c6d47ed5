// The same few bases are run twice, on different blocks. The two values of a cell differ only by the noise of
// the blocks, which can then be set against the cell's whole variance.
#include "engine/pilot.hpp"

#include "problem/control_variate.hpp"
#include "problem/dynamics.hpp"

namespace twinsgd {
namespace {

constexpr u64 kPilotBases = 32;
/// Of a cell's variance. This adds 4% to its standard error, and leaves room for the pilot to be wrong.
constexpr double kMostShareOfVariance = 0.08;
/// Where the blocks' noise swamps the rest, a trial cannot tell how many more are needed.
constexpr double kMostGrowth = 16;
/// What a gathered row costs, in rows of one product with the whole pool.
constexpr double kCostOfSampledRow = 3;

/// The blocks for one kind of metric.
struct Blocks {
  u32 SampledCheckpoint::*count;
  double rows_besides;  ///< What each checkpoint costs apart from its blocks, in sampled rows.

  void set_all(SampledRisks& sampled, u32 value) const {
    for (SampledCheckpoint& at : sampled.checkpoints) at.*count = value;
  }

  void drop_unless_cheaper(SampledRisks& sampled, double pool_rows) const {
    double rows = 0;
    for (const SampledCheckpoint& at : sampled.checkpoints)
      rows += rows_besides + double(at.*count) * kBlockRows;
    if (kCostOfSampledRow * rows > pool_rows * double(sampled.checkpoints.size())) set_all(sampled, 0);
  }
};

/// By what factor a cell's blocks must grow; at most 1 if they are enough. `least_noise` is the variance that
/// they are taken to add even if none was seen.
double growth_needed(const PilotCell& first, const PilotCell& second, double least_noise) {
  const Values difference = first.values - second.values;
  const double noise = mean_of(difference * difference) / 2 + least_noise;
  const Values corrected = first.values - first.best_coefficient() * first.controls;
  const double whole = covariance_of(corrected, corrected);
  // A cell that diverges has no mean to protect.
  if (!(noise > kMostShareOfVariance * whole)) return 0;
  return std::min(kMostGrowth, 1.25 * noise / (kMostShareOfVariance * std::max(whole - noise, 0.0)));
}

/// Raises the counts that were too small, and says whether there were any.
bool try_blocks(Problem base, SampledRisks& sampled, Device& cpu) {
  std::array<std::vector<PilotCell>, 2> runs;
  for (u32 choice = 0; choice < runs.size(); ++choice) {
    base.sampled = std::make_shared<SampledRisks>(SampledRisks{sampled.blocks, sampled.checkpoints, choice});
    runs[choice] = run_pilot(base, kPilotBases, cpu);
  }
  bool grew = false;
  for (std::size_t cell = 0; cell < base.cells(); ++cell) {
    const bool counted = base.metrics[cell % base.metrics.size()] == kTestError;
    const auto count = counted ? &SampledCheckpoint::error_blocks : &SampledCheckpoint::risk_blocks;
    const std::size_t checkpoint = cell / base.metrics.size();
    const double tried = base.sampled->checkpoints[checkpoint].*count;
    // Mistakes can be too rare for a trial to meet, so it is charged for two more.
    const double unseen = counted ? 2 / (kPilotBases * std::pow(tried * kBlockRows, 2)) : 0;
    const double growth = growth_needed(runs[0][cell], runs[1][cell], unseen);
    u32& blocks = sampled.checkpoints[checkpoint].*count;
    blocks = std::max(blocks, u32(std::ceil(tried * growth)));
    grew = grew || growth > 1;
  }
  return grew;
}

/// The point's base alone, with the metrics that are still to be sampled.
Problem sampled_base(const SweepPoint& point, const SampledRisks& sampled, bool controlled) {
  Problem base = without_twins(*point.problem);
  base.gap_baseline.clear();
  const SampledCheckpoint& first = sampled.checkpoints[0];
  std::erase_if(base.metrics, [&](Metric metric) {
    return (metric == kTestError ? first.error_blocks : first.risk_blocks) == 0;
  });
  if (controlled && base.asks(kExcessRisk)) {
    base.linear_control = std::make_shared<LinearControl>(
        make_linear_control(base, *point.geometry, *point.path, point.settings.tiers()[0]));
  }
  return base;
}

}  // namespace

std::shared_ptr<const SampledRisks> choose_blocks(const SweepPoint& point, bool controlled, Device& cpu) {
  const Problem& whole = *point.problem;
  const double n = whole.n;
  const Blocks risks{&SampledCheckpoint::risk_blocks,
                     2.0 * whole.space->d + (whole.asks(kGeneralizationGap) ? n : 0)};
  const Blocks errors{&SampledCheckpoint::error_blocks, whole.split ? n : 0};
  SampledRisks sampled{{}, std::vector<SampledCheckpoint>(whole.checkpoints.size())};
  // A sample's own minimum takes many passes over the pool in any case.
  risks.set_all(sampled, whole.asks_risk() && !whole.asks(kEmpiricalExcessRisk) ? 1 : 0);
  errors.set_all(sampled, whole.asks(kTestError) ? 1 : 0);
  const auto any_is_cheaper = [&] {
    for (const Blocks& blocks : {risks, errors}) blocks.drop_unless_cheaper(sampled, whole.pool_rows());
    return sampled.checkpoints[0].risk_blocks + sampled.checkpoints[0].error_blocks > 0;
  };
  if (!any_is_cheaper()) return {};

  sampled.blocks = point.geometry->row_blocks();
  for (std::size_t i = 0; i < whole.checkpoints.size(); ++i) {
    SampledCheckpoint near =
        point.path->sampled_at(Dynamics(*point.geometry, whole).flow_time(whole.checkpoints[i]),
                               whole.precision != Precision::kDouble);
    sampled.checkpoints[i].expansion = std::move(near.expansion);
    sampled.checkpoints[i].noise_free = std::move(near.noise_free);
  }
  while (try_blocks(sampled_base(point, sampled, controlled), sampled, cpu)) {
    if (!any_is_cheaper()) return {};
  }
  return std::make_shared<SampledRisks>(std::move(sampled));
}

}  // namespace twinsgd
