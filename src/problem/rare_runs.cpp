// Along one direction, each update multiplies the squared distance from the optimum by a random factor. The
// mean of the product comes from runs that favour large factors, and from samples that favour steep rows.
// All sizes and probabilities here are natural logarithms.
#include "problem/rare_events.hpp"

#include <cmath>
#include <map>

#include "kernels/core/interruption.hpp"

namespace twinsgd {
namespace {

/// Below this, the runs that carry the mean are common ones.
constexpr double kSurpriseSeen = 1.5;
/// Of a few thousand replicates.
constexpr double kLogReplicates = 8;
/// The share of the mean that may go unseen: 2.5%, or about one standard error.
constexpr double kLogShareUnseen = -3.7;
/// Steps are rounded to powers of this times the largest.
constexpr double kStepRatio = 0.97;
constexpr int kMostStepLevels = 300;

/// Updates in a row with about the same step.
struct Stage {
  double updates;
  int level;
  bool ends_at_checkpoint;
};

std::vector<Stage> stages_of(const Problem& problem) {
  const Schedule& schedule = problem.schedule;
  std::vector<Stage> stages;
  u64 k = 0;
  for (const u64 t : problem.checkpoints) {
    while (k < t) {
      const u64 end =
          std::max(schedule.constant_until(k, t), schedule.list().empty() ? std::min(t, k + k / 64) : 0);
      const int level = int(std::min<double>(
          kMostStepLevels, std::round(std::log(schedule.at(k) / schedule.largest()) / std::log(kStepRatio))));
      if (stages.empty() || stages.back().level != level || stages.back().ends_at_checkpoint)
        stages.push_back({0, level, false});
      stages.back().updates += double(end - k);
      k = end;
    }
    stages.back().ends_at_checkpoint = true;
  }
  return stages;
}

/// A kind of training sample, by the share of its points in each bin.
struct SampleKind {
  const RowCurvatures* direction;
  std::vector<double> shares;
  double surprise = 0;
  double first = 0, second = 0;  ///< The means of the bins'.
};

/// With `share` of its points from the `steep` first bins, which hold `usual` of the pool's rows.
SampleKind sample_with(const RowCurvatures& direction, std::size_t steep, double share, double usual,
                       const Problem& problem) {
  const std::vector<CurvatureBin>& bins = direction.bins;
  SampleKind sample{&direction, {}};
  const auto divergence = [](double a, double b) { return a > 0 ? a * std::log(a / b) : 0; };
  sample.surprise = problem.n * (divergence(share, usual) + divergence(1 - share, 1 - usual));
  for (std::size_t i = 0; i < bins.size(); ++i) {
    sample.shares.push_back(bins[i].rows / problem.pool_rows() *
                            (i < steep ? share / usual : (1 - share) / (1 - usual)));
    sample.first += sample.shares[i] * bins[i].first;
    sample.second += sample.shares[i] * bins[i].second;
  }
  return sample;
}

/// The usual one, and those with more than their share of steep rows, if a run can meet a point twice.
std::vector<SampleKind> sample_kinds(const Geometry& geometry, const Problem& problem) {
  std::vector<SampleKind> kinds;
  for (const RowCurvatures& direction : geometry.row_curvatures()) {
    const std::vector<CurvatureBin>& bins = direction.bins;
    kinds.push_back(sample_with(direction, 0, 0, 0, problem));
    double rows = 0;
    for (std::size_t steep = 1; problem.method.revisits() && steep < bins.size(); ++steep) {
      rows += bins[steep - 1].rows;
      if (steep > 2 && steep % 3 != 0) continue;
      const double most = problem.split ? std::min<double>(rows, problem.n) : problem.n;
      const double usual = rows / problem.pool_rows();
      for (double points = std::floor(usual * problem.n); points < most;) {
        points = std::min(most, std::max(points + 1, std::floor(1.5 * points)));
        kinds.push_back(sample_with(direction, steep, points / problem.n, usual, problem));
      }
    }
  }
  return kinds;
}

/// Of one update: how much the mean grows, and how surprising the draws that carry it are, as their Renyi
/// divergence of order 3/2 from the usual draws.
struct UpdateRates {
  double growth = 0, surprise = 0;

  /// By Chernoff's bound, what is too surprising to be drawn grows at most this fast.
  double unseen() const { return growth + surprise / 2; }
};

UpdateRates rates_at(const SampleKind& sample, double eta, const Problem& problem) {
  const double momentum = problem.method.linear_rule(0).momentum;
  const double batch = problem.method.batch;
  const bool shuffled = problem.method.revisits() && problem.method.has_epochs();
  const double noisy = shuffled ? (problem.n - batch) / std::max(1.0, problem.n - 1.0) : 1;
  // Momentum lengthens the step, is stable on a steeper mean, and forgets no faster than its velocity.
  const double step = eta / (1 - momentum);
  const double damping = (1 - momentum) / (1 + momentum);
  const double mean = sample.first;
  const double pace = momentum > 0 ? std::min(1.0, (1 - momentum) / (2 * step * mean)) : 1;
  const double variance = sample.second - mean * mean;
  // Where one row of the batch has these deviations from the mean, and the others are as usual.
  const auto factor = [&](double deviation, double square) {
    const double shift = std::sqrt(noisy) * deviation / batch;
    const double noise = noisy * (square + (batch - 1) * variance) / (batch * batch);
    return std::max(
        1e-2, 1 + pace * step * (step * (damping * mean * (mean + 2 * shift) + noise) - 2 * (mean + shift)));
  };
  const double usual = factor(0, variance);
  UpdateRates rates{std::log(usual)};
  double excess = 0;
  for (std::size_t i = 0; i < sample.shares.size(); ++i) {
    const CurvatureBin& bin = sample.direction->bins[i];
    const double ratio = factor(bin.first - mean, bin.second - mean * (2 * bin.first - mean)) / usual;
    // A shuffle meets each point once an epoch, so only the sample can be surprising.
    if (shuffled && sample.surprise > 0) {
      rates.growth += batch * sample.shares[i] * (std::log(ratio) - ratio + 1);
    } else {
      excess += sample.shares[i] * (ratio * std::sqrt(ratio) - 1.5 * ratio + 0.5);
    }
  }
  rates.surprise = 2 * batch * std::log1p(sample.direction->spread * excess);
  return rates;
}

class RareRunSearch {
 public:
  RareRunSearch(const Geometry& geometry, const Problem& problem, double start_excess_risk)
      : geometry_(geometry),
        problem_(problem),
        start_excess_risk_(start_excess_risk),
        stages_(stages_of(problem)),
        samples_(sample_kinds(geometry, problem)) {}

  /// With the schedule scaled to this largest step. The number of checkpoints if there is none.
  std::size_t first_checkpoint(double largest) const {
    std::size_t first = problem_.checkpoints.size();
    for (const SampleKind& sample : samples_) first = first_checkpoint(sample, largest, first);
    return first;
  }

 private:
  std::size_t first_checkpoint(const SampleKind& sample, double largest, std::size_t end) const {
    if (end == 0) return 0;
    stop_if_asked();
    const UpdateRates most = rates_at(sample, largest, problem_);
    if (most.unseen() <= 0 ||
        std::max(0.0, most.growth) * double(problem_.steps()) - sample.surprise < kLogShareUnseen)
      return end;

    std::map<int, UpdateRates> known;
    const double momentum = problem_.method.linear_rule(0).momentum;
    // The first three are over the stretch of updates, ending here, that makes them largest.
    double growth = 0;
    double unseen = 0;
    double surprise = 0;
    double share = -HUGE_VAL;
    // What is left of the start, over the risk that the noise alone keeps up.
    double start = std::log(start_excess_risk_ * 4 * problem_.method.batch * (1 - momentum) /
                            (largest * geometry_.noise_moment(-1)));
    std::size_t checkpoint = 0;
    for (auto stage = stages_.begin(); checkpoint < end; ++stage) {
      const double eta = largest * std::pow(kStepRatio, stage->level);
      const auto [entry, is_new] = known.try_emplace(stage->level);
      if (is_new) entry->second = rates_at(sample, eta, problem_);
      const UpdateRates& rates = entry->second;
      growth = std::max(0.0, growth + stage->updates * rates.growth);
      unseen = std::max(0.0, unseen + stage->updates * rates.unseen());
      surprise = unseen > 0 ? surprise + stage->updates * rates.surprise : 0;
      // What has grown spreads to the slowest mode, and fades at that one's rate. An average keeps it.
      // But while the start makes up the mean, that fades too.
      const double fading =
          stage->updates * std::min(2 * eta * geometry_.lmin / (1 - momentum), 1 - momentum);
      if (!problem_.method.averages()) share -= start > 0 ? std::max(0.0, fading - start) : fading;
      start -= fading;
      if (rates.unseen() > 0 && sample.surprise + surprise > kSurpriseSeen)
        share = std::max(share,
                         std::min(growth - sample.surprise, unseen - (sample.surprise + kLogReplicates) / 2));
      if (!stage->ends_at_checkpoint) continue;
      // A step that has since fallen leaves less noise for it to be a share of.
      const double fall =
          problem_.schedule.largest() / problem_.schedule.recent(problem_.checkpoints[checkpoint]);
      if (share + (rates.unseen() > 0 ? 0 : std::log(fall)) > kLogShareUnseen) break;
      ++checkpoint;
    }
    return checkpoint;
  }

  const Geometry& geometry_;
  const Problem& problem_;
  const double start_excess_risk_;
  const std::vector<Stage> stages_;
  const std::vector<SampleKind> samples_;
};

}  // namespace

std::optional<RareRuns> foresee_rare_runs(const Geometry& geometry, const Problem& problem,
                                          double start_excess_risk) {
  const LinearRule rule = problem.method.linear_rule(0);
  if (!geometry.steepest_row || rule.adaptive || problem.method.untuned) return std::nullopt;
  // Up to this step, no row can stretch anything.
  double safe = 2 * (1 - rule.momentum) / geometry.steepest_row();
  double unsafe = problem.schedule.largest();
  if (unsafe <= safe) return std::nullopt;
  const RareRunSearch search(geometry, problem, start_excess_risk);
  const std::size_t first = search.first_checkpoint(unsafe);
  if (first == problem.checkpoints.size()) return std::nullopt;
  while (unsafe > 1.1 * safe) {
    const double middle = std::sqrt(safe * unsafe);
    (search.first_checkpoint(middle) == problem.checkpoints.size() ? safe : unsafe) = middle;
  }
  // Rounded down, to two digits.
  const double unit = std::pow(10, std::floor(std::log10(safe)) - 1);
  return RareRuns{first, unit * std::floor(safe / unit)};
}

}  // namespace twinsgd
