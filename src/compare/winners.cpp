#include "compare/winners.hpp"

namespace twinsgd {

Winners::Places Winners::setting_of(std::size_t point) const {
  Places places = sweep_.places_at(point);
  for (std::size_t key = 0; key < places.size(); ++key) places[key] = spec_.tuned[key] ? 0 : places[key];
  return places;
}

Winners::Places Winners::family_of(std::size_t point) const {
  Places places = setting_of(point);
  for (std::size_t key = 0; key < places.size(); ++key) places[key] = spec_.baseline[key] ? 0 : places[key];
  return places;
}

void Winners::add(const PointResult& point) {
  Winner entry{point.point};
  bool all_above = true;
  for (const Estimate& estimate : point.estimates) {
    if (point.status != Status::kOk || estimate.metric != name_of(spec_.metric)) continue;
    entry.mean = estimate.mean;
    entry.replicates = estimate.replicates;
    entry.doubted = !point.reason.empty();
    if (!spec_.reach) continue;
    const auto t = double(estimate.t);
    if (estimate.mean <= *spec_.reach && t < entry.steps)
      std::tie(entry.steps, entry.mean_at_steps) = std::pair(t, estimate.mean);
    all_above = all_above && estimate.ci_low > *spec_.reach;
    if (all_above) entry.not_by = t;
    if (estimate.ci_high <= *spec_.reach) entry.surely_by = std::min(entry.surely_by, t);
  }
  means_[point.point] = !spec_.reach ? entry.mean : std::isfinite(entry.steps) ? entry.steps : kNoValue;
  const auto enter = [&](std::map<Places, Winner>& table, Places places) {
    Winner& best = table.try_emplace(std::move(places), entry).first->second;
    if (entry.found() && (!best.found() || entry.merit() < best.merit())) best = entry;
  };
  enter(rows_, setting_of(point.point));

  const Places places = sweep_.places_at(point.point);
  for (std::size_t key = 0; key < spec_.baseline.size(); ++key) {
    if (spec_.baseline[key].value_or(places[key]) != places[key]) return;
  }
  if (!spec_.baseline.empty()) enter(baselines_, family_of(point.point));
}

Comparison Winners::begin_comparison(Inputs& inputs, std::vector<GridReview>& grids) const {
  Comparison comparison{name_of(spec_.metric), {}, 0, {}, spec_.reach.value_or(kNoValue)};
  for (std::size_t key = 0; key < spec_.tuned.size(); ++key) {
    if (spec_.tuned[key]) comparison.tuned_keys.push_back(sweep_.keys()[key]);
  }
  for (const Winner& winner : rows()) {
    ComparedRow& row = comparison.rows.emplace_back();
    row.point = winner.point;
    row.swept = sweep_.values_at(winner.point);
    for (std::size_t key = 0; key < spec_.tuned.size(); ++key) {
      if (spec_.tuned[key] && !winner.found()) row.swept[key].clear();
    }
    grids.push_back(winner.found() ? review_grid(winner, inputs) : GridReview());
    row.at_edge = grids.back().at_edge;
    row.steps = std::isfinite(winner.steps) ? winner.steps : kNoValue;
  }
  return comparison;
}

std::vector<Winner> Winners::rows() const {
  std::vector<Winner> all;
  all.reserve(rows_.size());
  for (const auto& entry : rows_) all.push_back(entry.second);
  return all;
}

}  // namespace twinsgd
