#include "cli/summary.hpp"

#include <cmath>
#include <set>

#include "cli/console.hpp"
#include "experiment/keys.hpp"
#include "support/contains.hpp"
#include "support/format.hpp"

namespace twinsgd::cli {
namespace {

std::string with_error(const Estimate& estimate) {
  return formatted(
      "{:.4e}{}", estimate.mean,
      std::isnan(estimate.standard_error) ? "" : formatted(" ± {:.1e}", estimate.standard_error));
}

std::size_t metric_count(const PointResult& point) {
  std::size_t count = 0;
  while (count < point.estimates.size() && point.estimates[count].t == point.estimates[0].t) ++count;
  return count;
}

/// Larger is nearer to a violation. NaN where the row has no ratio.
double tightness(const Judgement& row) {
  if (row.verdict == Verdict::kNotApplicable || !(row.bound > 0)) return kNoValue;
  return (row.side == Side::kLower ? -1 : 1) * row.mean / row.bound;
}

void print_curves(const PointResult& point) {
  constexpr std::size_t kTimes = 6;
  const std::size_t metrics = metric_count(point);
  for (std::size_t metric = 0; metric < metrics; ++metric) {
    const std::size_t times = point.estimates.size() / metrics;
    const std::size_t shown = std::min(times, kTimes);
    const bool has_exact = !std::isnan(point.estimates[metric].exact);
    print_text("\n{}\n", point.estimates[metric].metric);
    Rows rows = {{"t", "mean ± standard error", has_exact ? "exact" : ""}};
    for (std::size_t i = 0; i < shown; ++i) {
      const Estimate& estimate =
          point.estimates[(shown == 1 ? 0 : i * (times - 1) / (shown - 1)) * metrics + metric];
      rows.push_back({std::to_string(estimate.t), with_error(estimate),
                      has_exact ? formatted("{:.4e}", estimate.exact) : ""});
      for (const Judgement& claim : point.claims) {
        if (claim.t != estimate.t || claim.metric != estimate.metric || std::isnan(claim.bound)) continue;
        rows.back().push_back(formatted("{} {} {} {:.3e} {}", claim.claim, claim.form,
                                        std::array{"≤", "≥", "="}[int(claim.side)], claim.bound,
                                        name_of(claim.verdict)));
      }
    }
    print_table(rows);
  }
}

/// Opens the summary of a sweep with [compare].
void print_ranking(const Comparison& comparison, const std::vector<std::string>& keys) {
  constexpr std::size_t kMostRanked = 24;
  constexpr double kBarWidth = 20;
  const std::vector<const ComparedRow*> ranked = comparison.by_rank();
  const std::size_t shown = std::min(ranked.size(), kMostRanked);
  double longest = 0;
  for (std::size_t i = 0; i < shown; ++i) longest = std::max(longest, std::abs(ranked[i]->value.mean));
  print_text("ranking by {}, least first{}\n",
             comparison.has_reach()
                 ? formatted("the steps until {} reaches {:g}", comparison.metric, comparison.reach)
                 : comparison.metric + " at the last checkpoint",
             comparison.tuned_keys.empty()
                 ? ""
                 : formatted(", each at its best {}", joined(comparison.tuned_keys, " and ")));
  Rows table = {{"rank"}};
  table[0].insert(table[0].end(), keys.begin(), keys.end());
  if (comparison.has_reach()) table[0].emplace_back("steps");
  table[0].emplace_back("mean ± standard error");
  const bool has_baseline =
      std::ranges::any_of(ranked, [](const ComparedRow* row) { return !std::isnan(row->difference.mean); });
  if (has_baseline) table[0].emplace_back("less the baseline, paired");
  std::string words;
  for (std::size_t i = 0; i < shown; ++i) {
    const ComparedRow& row = *ranked[i];
    auto& cells = table.emplace_back(1, row.rank > 0 ? std::to_string(row.rank) : "-");
    std::vector<std::string> setting;
    for (std::size_t key = 0; key < keys.size(); ++key) {
      cells.push_back(abridged(row.swept[key]));
      if (!contains(comparison.tuned_keys, keys[key])) setting.push_back(keys[key] + " = " + cells.back());
    }
    if (setting.empty()) setting.push_back(formatted("point {}", row.point));
    if (!row.note.empty() || i == 0)
      words += formatted("{}{} {}\n", joined(setting, ", "),
                         row.rank == 0   ? " has no result."
                         : !row.resolved ? formatted(" is number {} so far, which is not resolved.", row.rank)
                         : row.rank == 1 ? " is best."
                                         : formatted(" is number {}.", row.rank),
                         row.note);
    if (row.rank == 0) continue;
    if (comparison.has_reach()) cells.push_back(std::isnan(row.steps) ? "-" : formatted("{:.0f}", row.steps));
    cells.push_back(formatted("{:.4e} ± {:.1e}", row.value.mean, row.value.standard_error));
    if (has_baseline)
      cells.push_back(std::isnan(row.difference.mean) ? ""
                                                      : formatted("{:+.3e} ± {:.1e}", row.difference.mean,
                                                                  row.difference.standard_error));
    cells.emplace_back(longest > 0 && !comparison.has_reach()
                           ? std::size_t(std::ceil(kBarWidth * std::abs(row.value.mean) / longest))
                           : 0,
                       '#');
  }
  print_table(table);
  if (shown < ranked.size()) print_text("  ... and {} more, in best.csv\n", ranked.size() - shown);
  print_text("\n{}\n", words);
}

}  // namespace

void print_facts(const Facts& facts) {
  print_text("{} model, d = {}, n = {:.0f}, {:.0f} steps, {}\n", facts.model, facts.d, facts.sample_size,
             facts.updates, facts.precision);
  if (!facts.input.empty()) print_text("  data: {}\n", facts.input);
  if (std::isnan(facts.beta)) return;
  print_text("  alpha = {}, beta = {}, H from {} to {}, kappa(PH) = {}\n",
             std::isnan(facts.alpha) ? "none" : brief(facts.alpha), brief(facts.beta), brief(facts.H_min),
             brief(facts.H_max), std::isnan(facts.kappa_PH) ? "none" : brief(facts.kappa_PH));
  print_text("  effective dimension = {} ({} at the optimum), f* = {:.8g}, |x*| = {}\n",
             brief(facts.effective_dimension), brief(facts.effective_dimension_at_optimum), facts.f_star,
             brief(facts.optimum_norm));
}

std::string point_title(const PointResult& point, const std::vector<std::string>& keys) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < keys.size(); ++i) parts.push_back(keys[i] + " = " + abridged(point.swept[i]));
  return formatted("point {} ({})", point.point, joined(parts, ", "));
}

void Summary::add(const PointResult& point) {
  if (++points_ <= kMostShown) shown_.push_back(point);
  ++statuses_[int(point.status)];
  ClaimCount* count = nullptr;
  const Judgement* previous = nullptr;
  for (const Judgement& claim : point.claims) {
    if (previous == nullptr || claim.t <= previous->t || claim.claim != previous->claim ||
        claim.form != previous->form) {
      count = &claims_[{claim.claim, claim.form, claim.metric}];
    }
    previous = &claim;
    if (count->verdicts[int(claim.verdict)]++ == 0 && claim.verdict == Verdict::kNotApplicable)
      count->first_reason = claim.reason;
    if (claim.form == "conjecture" &&
        tightness(claim) > (count->tightest ? tightness(*count->tightest) : -HUGE_VAL)) {
      count->tightest = claim;
      count->point.point = point.point;
      count->point.swept = point.swept;
    }
  }
}

void Summary::print_sweep(const std::vector<std::string>& keys) const {
  Rows rows = {{"point"}};
  rows[0].insert(rows[0].end(), keys.begin(), keys.end());
  rows[0].insert(rows[0].end(), {"status", "at the last checkpoint"});
  for (const PointResult& point : shown_) {
    auto& row = rows.emplace_back(1, std::to_string(point.point));
    for (const std::string& value : point.swept) row.push_back(abridged(value));
    row.emplace_back(name_of(point.status));
    if (ends_early(point.status)) continue;
    for (std::size_t i = point.estimates.size() - metric_count(point); i < point.estimates.size(); ++i) {
      row.push_back(point.estimates[i].metric + " " + with_error(point.estimates[i]));
    }
  }
  print_table(rows);
  if (points_ > shown_.size()) print_text("  ... and {} more\n", points_ - shown_.size());
  std::vector<std::string> parts;
  for (int i = 0; i < std::ssize(statuses_); ++i) {
    if (statuses_[i] > 0) parts.push_back(formatted("{} {}", statuses_[i], name_of(Status(i))));
  }
  print_text("\npoints: {}\n", joined(parts, ", "));
}

void Summary::print_claims() const {
  Rows rows;
  for (const auto& [name, count] : claims_) {
    std::vector<std::string> parts;
    for (int i = 0; i < 3; ++i) {
      if (count.verdicts[i] > 0) parts.push_back(formatted("{} {}", count.verdicts[i], name_of(Verdict(i))));
    }
    // Most claims miss most experiments; claims.csv says why for each.
    if (parts.empty() && name[1] != "conjecture" && name[0] != "lemma-4.4" && name[0] != "lemma-5.2")
      continue;
    rows.push_back({name[0], name[1], name[2],
                    parts.empty() ? "not-applicable: " + count.first_reason : joined(parts, ", ")});
  }
  if (!rows.empty()) print_text("\nverdicts, over all checkpoints\n");
  print_table(rows);
}

void Summary::print_conjectures(const std::vector<std::string>& keys) const {
  for (const auto& [name, count] : claims_) {
    if (!count.tightest) continue;
    const Judgement& row = *count.tightest;
    print_text(
        "\n{0}: the tightest ratio of {1} to the bound is {2:.4g}, at t = {3}{4}\n"
        "  it would just hold there with the constant {2:.4g} before its bound\n",
        row.claim, row.metric, row.mean / row.bound, row.t,
        keys.empty() ? "" : " of " + point_title(count.point, keys));
  }
}

int Summary::print(const RunSummary& run) const {
  clear_progress_bar();
  if (run.comparison) print_ranking(*run.comparison, run.swept_keys);
  if (!run.swept_keys.empty() && points_ > 0) {
    print_sweep(run.swept_keys);
  } else if (points_ > 0 && !shown_[0].facts.model.empty()) {
    print_facts(shown_[0].facts);
    std::set<std::uint64_t> counts;
    for (const Estimate& estimate : shown_[0].estimates) counts.insert(estimate.replicates);
    if (!counts.empty())
      print_text("  {} replicates; {}\n", joined(counts, " or "), shown_[0].facts.estimator);
    print_curves(shown_[0]);
    if (shown_[0].status != Status::kOk)
      print_text("\n{}: {}\n", name_of(shown_[0].status), shown_[0].reason);
  }
  print_claims();
  print_conjectures(run.swept_keys);
  if (points_ > 0) {
    print_text("\n{:.3g} pair-steps in {:.3g} s on {} ({}); results are in {}\n", double(run.pair_steps),
               run.simulation_seconds, run.backend, run.device, run.folder.string());
    if (!run.tables.empty()) print_text("single pairs are described in {}\n", joined(run.tables, ", "));
  }
  warn(run.warnings);
  return run.stopped ? say_stopped() : 0;
}

}  // namespace twinsgd::cli
