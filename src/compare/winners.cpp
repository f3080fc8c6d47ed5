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
  for (const Estimate& estimate : point.estimates) {
    if (point.status == Status::kOk && estimate.metric == name_of(spec_.metric))
      entry = {point.point, estimate.mean, estimate.replicates, !point.reason.empty()};
  }
  means_[point.point] = entry.mean;
  const auto enter = [&](std::map<Places, Winner>& table, Places places) {
    Winner& best = table.try_emplace(std::move(places), entry).first->second;
    if (entry.found() && (!best.found() || entry.mean < best.mean)) best = entry;
  };
  enter(rows_, setting_of(point.point));

  const Places places = sweep_.places_at(point.point);
  for (std::size_t key = 0; key < spec_.baseline.size(); ++key) {
    if (spec_.baseline[key].value_or(places[key]) != places[key]) return;
  }
  if (!spec_.baseline.empty()) enter(baselines_, family_of(point.point));
}

std::vector<Winner> Winners::rows() const {
  std::vector<Winner> all;
  all.reserve(rows_.size());
  for (const auto& entry : rows_) all.push_back(entry.second);
  return all;
}

}  // namespace twinsgd
