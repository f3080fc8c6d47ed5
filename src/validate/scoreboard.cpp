#include "validate/scoreboard.hpp"

#include <algorithm>

#include "store/csv.hpp"
#include "support/format.hpp"

namespace twinsgd {

void Scoreboard::add(const PointResult& point, const std::string& place, const std::string& settings) {
  for (const Judgement& row : point.claims) {
    const auto estimate = std::ranges::find_if(
        point.estimates, [&](const Estimate& e) { return e.t == row.t && e.metric == row.metric; });
    add_row(row, estimate == point.estimates.end() ? 0 : estimate->standard_error, place, settings);
  }
}

void Scoreboard::add_row(const Judgement& row, double error, const std::string& place,
                         const std::string& settings) {
  auto entry = std::ranges::find_if(
      entries_, [&](const Entry& e) { return e.score.claim == row.claim && e.score.form == row.form; });
  if (entry == entries_.end()) {
    entry = entries_.emplace(entry);
    entry->score.claim = row.claim;
    entry->score.form = row.form;
  }
  ++entry->verdicts[int(row.verdict)];
  const std::string where = row.t == 0 ? row.metric : formatted("{}, t = {}", place, row.t);
  const double ratio = row.mean / row.bound;
  if (row.verdict == Verdict::kNotApplicable) {
    if (entry->first_reason.empty()) entry->first_reason = row.reason;
    if (row.side == Side::kUpper && ratio > entry->ratio_outside) {
      entry->ratio_outside = ratio;
      entry->outside = where;
    }
    return;
  }
  if (row.verdict == Verdict::kViolated && entry->first_violation.empty()) {
    entry->first_violation = formatted("{:.4g} against {:.4g} at {}", row.mean, row.bound, where);
  }
  // A noisy ratio says nothing of an equality.
  if (row.side == Side::kEqual && row.verdict == Verdict::kInconclusive) return;
  // Taking three errors off keeps the noisiest of many rows from passing for the tightest.
  const double noise = error > 0 ? 3 * error / std::abs(row.bound) : 0;
  const double badness = row.side == Side::kUpper   ? ratio - 1 - noise
                         : row.side == Side::kLower ? 1 - ratio - noise
                                                    : std::abs(ratio - 1);
  if (badness > entry->badness) {
    entry->badness = badness;
    entry->score.ratio = ratio;
    entry->score.where = where;
    entry->settings = settings;
  }
}

std::vector<Score> Scoreboard::scores_of(const std::string& claim) const {
  std::vector<Score> scores;
  for (const Entry& entry : entries_) {
    if (entry.score.claim != claim) continue;
    Score& score = scores.emplace_back(entry.score);
    score.verdict = Verdict::kNotApplicable;
    for (const Verdict verdict : {Verdict::kInconclusive, Verdict::kHolds, Verdict::kViolated}) {
      if (entry.verdicts[int(verdict)] > 0) score.verdict = verdict;
    }
    std::vector<std::string> notes;
    if (!entry.settings.empty()) notes.push_back("tightest at " + entry.settings);
    if (score.verdict == Verdict::kNotApplicable) notes.push_back(entry.first_reason);
    if (score.verdict == Verdict::kViolated) notes.push_back(entry.first_violation);
    if (const std::size_t open = entry.verdicts[int(Verdict::kInconclusive)];
        open > 0 && score.verdict == Verdict::kHolds) {
      notes.push_back(
          formatted("{} rows hold and {} are inconclusive", entry.verdicts[int(Verdict::kHolds)], open));
    }
    if (!entry.outside.empty()) {
      notes.push_back(formatted("outside its hypotheses the ratio reaches {:.3g}, at {}", entry.ratio_outside,
                                entry.outside));
    }
    score.note = joined(notes, "; ");
  }
  return scores;
}

std::string scoreboard_csv(const std::vector<Score>& scores) {
  std::string csv = "claim,form,verdict,ratio,where,note\n";
  for (const Score& score : scores) {
    add_text(csv, score.claim);
    add_text(csv, score.form);
    add_text(csv, name_of(score.verdict));
    add_number(csv, score.ratio);
    add_text(csv, score.where);
    add_text(csv, score.note);
    end_row(csv);
  }
  return csv;
}

}  // namespace twinsgd
