#include "engine/trust.hpp"

#include "experiment/settings.hpp"
#include "support/format.hpp"
#include "theory/interval.hpp"

namespace twinsgd {
namespace {

/// Above this Pareto shape, a sample's mean stays far below the expectation (Vehtari and others, 2024).
constexpr double kLargestShape = 0.7;
/// Fewer say too little about a tail. A tail that is still heavy at the larger number will stay so.
constexpr double kReplicatesToSeeATail = 1024, kReplicatesToGiveUp = 65536;
/// Of skew_share(). A test error often varies only through rare runs, and its interval needs dozens of those.
constexpr double kMostSkew = 1.0 / 3, kMostSkewOfTestError = 0.12;

Metric metric_of(const PointPart& part, std::size_t cell) { return part.metrics[cell % part.metrics.size()]; }

std::string cell_name(const PointPart& part, std::size_t cell) {
  return formatted("{} at t = {}", name_of(metric_of(part, cell)),
                   part.checkpoints[cell / part.metrics.size()]);
}

/// 1 where one replicate carries all of the variance, 1 / sqrt(k) where k do, and near 0 for light tails.
double skew_share(const Moments& cell) {
  // Adam's first step has the same length in nearly every replicate, and what varies is too small to matter.
  return standard_error(cell) > 1e-5 * std::abs(cell.mean) ? std::abs(cell.m3) / std::pow(cell.m2, 1.5) : 0;
}

/// Of R values whose tail has the Pareto shape k > 1/2, about R^(2 - 2k) are effective. Unlike a fit to the
/// largest values, this needs only the moments that shards and stores hold.
bool has_pareto_tail(const PointPart& part, const Moments& cell, Metric metric) {
  // A plain twin is seldom hit, which leaves few effective replicates with any tail.
  if (!part.may_be_chaotic || (needs_twins(metric) && !part.weighted)) return false;
  return cell.count >= kReplicatesToSeeATail && skew_share(cell) > kMostSkew &&
         effective_replicates(cell) < std::pow(cell.count, 2 - 2 * kLargestShape);
}

/// The first cell, below `end`, whose variance a few replicates carry; or `end`.
std::size_t first_skewed(const PointPart& part, const std::vector<Moments>& cells, std::size_t end) {
  for (std::size_t i = 0; i < end; ++i) {
    const double most = counts_mistakes(metric_of(part, i)) ? kMostSkewOfTestError
                        : part.may_be_chaotic               ? kMostSkew
                                                            : HUGE_VAL;
    if (skew_share(cells[i]) > most && effective_replicates(cells[i]) >= kFewReplicates) return i;
  }
  return end;
}

/// How many cells, from the first, more replicates could still improve.
std::size_t open_cells(const PointPart& part, const std::vector<Moments>& cells) {
  const bool gives_up = fewest_replicates(cells) >= kReplicatesToGiveUp;
  return part.metrics.size() * (gives_up ? sound_checkpoints(part, cells).count
                                         : std::min<u64>(part.supported, part.checkpoints.size()));
}

bool has_diverged(const std::vector<Moments>& cells) {
  return std::any_of(cells.begin(), cells.end(), [](const Moments& cell) { return std::isnan(cell.mean); });
}

/// Whether the cells below `end` have yet to meet enough of the pool's rare rows, or of a tail.
bool is_too_soon(const PointPart& part, const std::vector<Moments>& cells, std::size_t end) {
  const double replicates = fewest_replicates(cells);
  if (end > 0 && replicates < part.least_replicates && part.least_replicates <= double(part.replicates))
    return true;
  for (std::size_t i = 0; i < end; ++i) {
    if (has_pareto_tail(part, cells[i], metric_of(part, i))) return true;
    // Early on, every run but a rare one may predict the larger class.
    if (counts_mistakes(metric_of(part, i)) && cells[i].count < kUsualReplicates) return true;
  }
  return replicates < kReplicatesToGiveUp && first_skewed(part, cells, end) < end;
}

}  // namespace

double fewest_replicates(const std::vector<Moments>& cells) {
  return std::min_element(cells.begin(), cells.end(),
                          [](const Moments& a, const Moments& b) { return a.count < b.count; })
      ->count;
}

SoundCheckpoints sound_checkpoints(const PointPart& part, const std::vector<Moments>& cells) {
  const std::size_t metrics = part.metrics.size();
  SoundCheckpoints sound{part.checkpoints.size()};
  if (part.supported < sound.count) {
    sound = {part.supported, Status::kUnreliable,
             formatted("from t = {} on, the expectation rests on runs too rare to draw, in which the step is "
                       "unstable; lower the largest step to {:.2g}",
                       part.checkpoints[part.supported], part.safe_step)};
  }
  for (std::size_t i = 0; i < std::min(cells.size(), sound.count * metrics); ++i) {
    if (!has_pareto_tail(part, cells[i], metric_of(part, i))) continue;
    sound = {i / metrics, Status::kUnreliable,
             formatted("{} has a tail too heavy for {:.0f} replicates, so no mean is given from there on; "
                       "lower the step size, or raise replicates",
                       cell_name(part, i), cells[i].count)};
  }
  const auto diverged =
      std::find_if(cells.begin(), cells.end(), [](const Moments& cell) { return std::isnan(cell.mean); });
  if (diverged == cells.end()) return sound;
  const std::size_t checkpoint = std::size_t(diverged - cells.begin()) / metrics;
  return {std::min(sound.count, checkpoint), Status::kDiverged,
          formatted("diverged by t = {}; {}", part.checkpoints[checkpoint],
                    !part.doubt.empty()         ? part.doubt
                    : sound.count <= checkpoint ? sound.reason
                    : part.may_be_singular      ? "lower the step size, or raise preconditioner.damping"
                                                : "lower the step size")};
}

std::string doubt_about(const PointPart& part, const std::vector<Moments>& cells, std::size_t sound) {
  if (!part.doubt.empty()) return part.doubt;
  if (const double replicates = fewest_replicates(cells); replicates < part.least_replicates) {
    return formatted(
        "a few rows of the pool outweigh the rest, most of all row {}, and {:.0f} replicates draw them too "
        "seldom, so the intervals cannot be trusted; raise replicates to {:.0f} or more, or rescale those "
        "rows",
        part.rarest_row + 1, replicates, part.least_replicates);
  }
  const std::size_t end = sound * part.metrics.size();
  const std::size_t skewed = first_skewed(part, cells, end);
  if (skewed == end) return {};
  return formatted(
      "a few replicates carry most of the variance of {}, so the intervals cannot be trusted; raise "
      "replicates{}",
      cell_name(part, skewed), part.may_be_chaotic ? ", or lower the step size" : "");
}

double worst_error(const PointPart& part, const std::vector<Moments>& cells) {
  if (cells.empty()) return 0;
  if (has_diverged(cells)) return kNoValue;
  const std::size_t end = open_cells(part, cells);
  if (is_too_soon(part, cells, end) || (end > 0 && fewest_replicates(cells) < part.least_replicates))
    return HUGE_VAL;
  double worst = 0;
  for (std::size_t i = 0; i < end; ++i) worst = std::max(worst, relative_error(cells[i], part.weighted));
  return worst;
}

bool more_would_be_trusted(const PointPart& part, const std::vector<Moments>& cells) {
  if (has_diverged(cells) || !part.doubt.empty()) return false;
  const std::size_t end = open_cells(part, cells);
  return is_too_soon(part, cells, end) ||
         std::any_of(cells.begin(), cells.begin() + std::ptrdiff_t(end), [&](const Moments& cell) {
           const double effective = effective_replicates(cell);
           return effective < kFewReplicates &&
                  effective * double(part.replicates) >= kFewReplicates * cell.count;
         });
}

}  // namespace twinsgd
