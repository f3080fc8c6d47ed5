#include "compare/comparison.hpp"

#include "compare/paired_run.hpp"
#include "kernels/core/interruption.hpp"
#include "problem/sweep_point.hpp"
#include "support/format.hpp"
#include "support/hash.hpp"
#include "theory/interval.hpp"

namespace twinsgd {
namespace {

/// Each row is paired with this many that follow it in the sweep's own ranking, since the second run may
/// reorder them.
constexpr std::size_t kPairedNeighbours = 8;

/// The second run, by the numbers of the sweep's points.
class SecondRun {
 public:
  /// The least of many means is biased low, but only where there was a choice.
  SecondRun(const CompareSpec& spec, const Sweep& sweep, Inputs& inputs)
      : metric_(spec.metric), selects_(contains(spec.tuned, true)), sweep_(sweep), inputs_(inputs) {}

  void add(const Winner& winner) {
    if (!winner.found() || !places_.try_emplace(winner.point, places_.size()).second) return;
    stop_if_asked();
    Settings settings = sweep_.settings_at(winner.point, inputs_);
    settings.checkpoints = {settings.steps()};
    settings.automatic = false;  // It takes no pilot.
    settings.metrics = {metric_};
    if (selects_) settings.seed = fresh_seed(settings.seed);
    const SweepPoint point = make_point(std::move(settings), inputs_);
    paired_.problems.push_back(point.problem);
    settings_.push_back({point.settings.target_error, point.settings.replicates,
                         point.settings.preconditioner.estimate ? "" : point.geometry->meaning_of_P});
    paired_.replicates = std::max(paired_.replicates, winner.replicates);
    paired_.key = hash_of(paired_.key + key_of(point.settings, inputs_).text);
  }

  void pair(const Winner& a, const Winner& b) {
    if (!a.found() || !b.found() ||
        !pair_places_.try_emplace({a.point, b.point}, paired_.pairs.size()).second)
      return;
    const auto& added = paired_.pairs.emplace_back(places_.at(a.point), places_.at(b.point));
    paired_.key = hash_of(formatted("{} {} {}", paired_.key, added.first, added.second));
  }

  bool run(const OpenBackend& backend, Store& store, const RunOptions& options, RunSummary& summary) {
    const std::string key = paired_.key;
    for (u64 wanted = paired_.replicates; cells_.empty() || wanted > paired_.replicates;
         wanted = replicates_for_targets()) {
      paired_.replicates = wanted;
      paired_.key = formatted("paired replicates={} {}", wanted, key);
      auto cells = paired_.run(backend, store, options, summary);
      if (!cells || cells->empty()) return cells.has_value();
      cells_ = std::move(*cells);
    }
    return true;
  }

  const std::string& meaning_of_P(const Winner& winner) const {
    return settings_[places_.at(winner.point)].meaning_of_P;
  }
  u64 replicates() const { return paired_.replicates; }
  bool is_sound(const Winner& winner) const {
    return effective_replicates(cells_[places_.at(winner.point)]) >= kFewReplicates;
  }

  MeanWithError mean_of(const Winner& winner) const {
    return winner.found() ? with_error(cells_[places_.at(winner.point)]) : MeanWithError();
  }

  MeanWithError difference(const Winner& a, const Winner& b) const {
    if (const auto found = pair_places_.find({a.point, b.point}); found != pair_places_.end()) {
      // Two ways to write one method round differently, and pairing leaves no noise to hide that.
      const double rounding = a.point == b.point ? 0 : rounding_of(a) + rounding_of(b);
      const MeanWithError exact = with_error(cells_[places_.size() + found->second]);
      return {exact.mean, exact.standard_error, exact.low - rounding, exact.high + rounding};
    }
    if (pair_places_.contains({b.point, a.point})) {
      const MeanWithError reverse = difference(b, a);
      return {-reverse.mean, reverse.standard_error, -reverse.high, -reverse.low};
    }
    // Errors add at most, however the two are correlated.
    const MeanWithError left = mean_of(a);
    const MeanWithError right = mean_of(b);
    return {left.mean - right.mean, left.standard_error + right.standard_error, left.low - right.high,
            left.high - right.low};
  }

 private:
  struct Asked {
    double target_error;
    u64 ceiling;
    std::string meaning_of_P;
  };

  /// This run has no control variate, so it can need more replicates than the sweep did.
  u64 replicates_for_targets() const {
    u64 most = paired_.replicates;
    for (std::size_t i = 0; i < settings_.size(); ++i) {
      const double excess = settings_[i].target_error > 0 && !std::isnan(cells_[i].mean)
                                ? relative_error(cells_[i], true) / settings_[i].target_error
                                : 0;
      const double needed = double(paired_.replicates) * (std::isfinite(excess) ? 1.2 * excess * excess : 4);
      if (excess > 1) most = std::max(most, u64(std::min(needed, double(settings_[i].ceiling))));
    }
    return most;
  }

  double rounding_of(const Winner& winner) const {
    const std::size_t i = places_.at(winner.point);
    return usual_rounding(paired_.problems[i]->precision != Precision::kDouble) * cells_[i].absolute_sum /
           cells_[i].count;
  }

  static MeanWithError with_error(const Moments& cell) {
    if (std::isnan(cell.mean)) return {};
    const Interval interval = hall_interval(cell, upper_quantile(0.025, cell.count));
    return {cell.mean, standard_error(cell), interval.low, interval.high};
  }

  const Metric metric_;
  const bool selects_;
  const Sweep& sweep_;
  Inputs& inputs_;
  PairedRun paired_;
  std::vector<Asked> settings_;  ///< Of each of its problems.
  std::map<std::size_t, std::size_t> places_;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> pair_places_;
  std::vector<Moments> cells_;
};

void add_note(ComparedRow& row, const std::string& note) { row.note += (row.note.empty() ? "" : " ") + note; }

/// The places of the rows that have a mean, least first.
template <class MeanOf>
std::vector<std::size_t> ranked(std::size_t count, MeanOf mean_of) {
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < count; ++i) {
    if (!std::isnan(mean_of(i))) order.push_back(i);
  }
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return mean_of(a) < mean_of(b); });
  return order;
}

/// A rank is resolved if the row stays above every later one, and below every earlier one, whatever either
/// of a pair gains from a finer grid. Returns, for each row, whether its own grid is what is too coarse.
std::vector<bool> resolve_ranks(const SecondRun& second, const std::vector<Winner>& winners,
                                const std::vector<GridReview>& grids, const std::vector<std::size_t>& order,
                                std::vector<ComparedRow>& rows) {
  std::vector<bool> too_coarse(rows.size());
  std::vector<bool> trusted(rows.size());
  for (const std::size_t i : order)
    rows[i].resolved = trusted[i] = !winners[i].doubted && second.is_sound(winners[i]);
  for (std::size_t place = 0; place < order.size(); ++place) {
    stop_if_asked();
    for (std::size_t later = place + 1; later < order.size(); ++later) {
      const std::size_t a = order[place];
      const std::size_t b = order[later];
      const double lead = later - place <= kPairedNeighbours ? second.difference(winners[b], winners[a]).low
                                                             : rows[b].value.low - rows[a].value.high;
      if (lead > grids[b].gain && trusted[a] && trusted[b]) continue;
      rows[a].resolved = rows[b].resolved = false;
      if (grids[b].gain > 0 && lead <= grids[b].gain &&
          rows[b].value.mean - rows[a].value.mean <= 2 * grids[b].gain)
        too_coarse[b] = true;
    }
  }
  return too_coarse;
}

std::string note_on_lead(const MeanWithError& lead, double next_mean, double next_gain) {
  if (!(lead.low > 0)) return "It cannot be told apart from the next.";
  return formatted("It is below the next by {:.3g}, or {:.2g}% (95% interval {:.3g} to {:.3g}){}.", lead.mean,
                   std::min(100 * lead.mean / std::abs(next_mean), 99.0), lead.low, lead.high,
                   lead.low > next_gain ? "" : ", but only on this grid");
}

void rank_rows(const SecondRun& second, const std::vector<Winner>& winners,
               const std::vector<GridReview>& grids, std::vector<ComparedRow>& rows) {
  const std::vector<std::size_t> order =
      ranked(rows.size(), [&](std::size_t i) { return rows[i].value.mean; });
  const std::vector<bool> too_coarse = resolve_ranks(second, winners, grids, order, rows);
  for (std::size_t place = 0; place < order.size(); ++place) {
    ComparedRow& row = rows[order[place]];
    row.rank = place + 1;
    if (place + 1 < order.size()) {
      const std::size_t next = order[place + 1];
      row.lead = second.difference(winners[next], winners[order[place]]);
      add_note(row, note_on_lead(row.lead, rows[next].value.mean, grids[next].gain));
    }
    if (const GridReview& grid = grids[order[place]]; too_coarse[order[place]] && !grid.to_add.empty())
      add_note(row, formatted("A finer grid could move it up; add {}.", joined(grid.to_add, ", and ")));
  }
}

}  // namespace

std::optional<Comparison> compare_winners(Plan& plan, const Winners& winners, const OpenBackend& backend,
                                          Store& store, const RunOptions& options, RunSummary& summary) try {
  const Interruptible interruptible(options.should_stop);
  const CompareSpec& spec = *plan.compare();
  const Sweep& sweep = plan.sweep();
  const std::vector<Winner> best = winners.rows();
  SecondRun second(spec, sweep, plan.inputs());
  for (const Winner& winner : best) second.add(winner);
  for (const Winner& winner : spec.baseline.empty() ? std::vector<Winner>() : best) {
    second.add(winners.baseline_of(winner));
    second.pair(winner, winners.baseline_of(winner));
  }
  const std::vector<std::size_t> order = ranked(best.size(), [&](std::size_t i) { return best[i].mean; });
  for (std::size_t i = 0; i < order.size(); ++i) {
    for (std::size_t j = i + 1; j < std::min(order.size(), i + 1 + kPairedNeighbours); ++j)
      second.pair(best[order[j]], best[order[i]]);
  }
  if (!second.run(backend, store, options, summary)) return std::nullopt;

  std::vector<GridReview> grids;
  Comparison comparison = winners.begin_comparison(plan.inputs(), grids);
  comparison.replicates = second.replicates();
  for (std::size_t i = 0; i < best.size(); ++i) {
    comparison.rows[i].value = second.mean_of(best[i]);
    if (!spec.baseline.empty())
      comparison.rows[i].difference = second.difference(best[i], winners.baseline_of(best[i]));
  }
  spec.reach ? rank_by_steps(best, grids, comparison) : rank_rows(second, best, grids, comparison.rows);
  for (std::size_t i = 0; i < best.size(); ++i) {
    ComparedRow& row = comparison.rows[i];
    if (!best[i].found()) {
      add_note(row, "Each of its points diverged, or is unreliable or invalid.");
      continue;
    }
    for (const std::string& note : grids[i].edge_notes) add_note(row, note);
    if (const std::string& meaning = second.meaning_of_P(best[i]); !meaning.empty())
      add_note(row, meaning + ".");
    if (row.rank == 0) {
      add_note(row, "Its best point diverged on fresh streams.");
    } else if (best[i].doubted || !second.is_sound(best[i])) {
      add_note(row, "Its interval may be too narrow; see points.csv, or raise replicates.");
    }
  }
  return comparison;
} catch (const Interrupted&) {
  return std::nullopt;
}

}  // namespace twinsgd
