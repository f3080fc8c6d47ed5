#include "report/sweep_view.hpp"

#include <algorithm>
#include <numeric>

#include "report/text.hpp"

namespace twinsgd::report {
namespace {

/// For keys that are numbers. Each runs from dark to light, which colour-blind readers can follow.
constexpr std::array<std::array<std::string_view, SweepView::most_series>, 3> ramps{{
    {"#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#c8c020"},
    {"#3d2008", "#66380f", "#8c551f", "#ad763a", "#c99a60", "#dcbd8c"},
    {"#202020", "#404040", "#606060", "#808080", "#a0a0a0", "#b8b8b8"},
}};

}  // namespace

SweepView::SweepView(const ReportData& run) : run_(run) {
  for (const Point& point : run.points) points_.emplace(point.values, &point);
  for (const RankedRow& row : run.ranking) {
    if (row.rank > 0) winners_.emplace(untuned(run.points[row.point].values), &run.points[row.point]);
  }
  for (std::size_t key = 0; key < run.keys.size(); ++key) {
    if (run.keys[key].labels.size() > 1) varied_.push_back(key);
    shown_.push_back(in_order(key, most_series));
  }
  const auto merit = [&](std::size_t key) {
    return std::tuple(is_tuned(key), !run.keys[key].numbers.empty(), run.keys[key].labels.size());
  };
  std::ranges::stable_sort(varied_, {}, merit);
  choose_reference();
}

void SweepView::choose_reference() {
  if (!winners_.empty()) {
    reference_ = run_.points[run_.ranking.front().point].values;
    // The best point's values must be among those shown.
    for (std::size_t key = 0; key < shown_.size(); ++key) {
      std::vector<std::size_t>& shown = shown_[key];
      if (contains(shown, reference_[key])) continue;
      shown[shown.size() / 2] = reference_[key];
      const std::vector<std::size_t> chosen = std::exchange(shown, in_order(key));
      std::erase_if(shown, [&](std::size_t value) { return !contains(chosen, value); });
    }
    return;
  }
  std::vector<std::size_t> middle;
  for (std::size_t key = 0; key < shown_.size(); ++key)
    middle.push_back(run_.keys[key].numbers.empty() ? 0 : shown_[key][(shown_[key].size() - 1) / 2]);
  const auto distance = [&](const Point& point) {
    double sum = 0;
    for (std::size_t key = 0; key < middle.size(); ++key)
      sum += std::abs(double(point.values[key]) - double(middle[key]));
    return std::tuple(point.status != Status::kOk, point.status == Status::kInvalid, sum);
  };
  const auto nearest = std::ranges::min_element(run_.points, {}, distance);
  reference_ = nearest == run_.points.end() ? middle : nearest->values;
}

std::vector<std::size_t> SweepView::untuned(std::vector<std::size_t> values) const {
  for (std::size_t key = 0; key < values.size(); ++key) values[key] = is_tuned(key) ? 0 : values[key];
  return values;
}

std::vector<std::size_t> SweepView::in_order(std::size_t key, std::size_t most) const {
  const std::vector<double>& numbers = run_.keys[key].numbers;
  std::vector<std::size_t> order(run_.keys[key].labels.size());
  std::iota(order.begin(), order.end(), 0);
  if (!numbers.empty())
    std::ranges::stable_sort(order, {}, [&](std::size_t value) { return numbers[value]; });
  std::vector<std::size_t> values = spread(order.size(), most);
  for (std::size_t& value : values) value = order[value];
  return values;
}

Style SweepView::style(std::size_t key, std::size_t value) const {
  const std::vector<std::size_t>& shown = shown_[key];
  const std::size_t place = std::ranges::find(shown, value) - shown.begin();
  if (place == shown.size()) return {grey, 1.9, "", Marker::circle};
  Style style = measured_style(place);
  // A key of names takes the usual palette if it comes first, and every other key a ramp of its own.
  const bool first_has_names = !varied_.empty() && run_.keys[varied_[0]].numbers.empty();
  const std::size_t rank = std::ranges::find(varied_, key) - varied_.begin();
  if (first_has_names && rank == 0) return style;
  const std::size_t step = place * (most_series - 1) / std::max<std::size_t>(shown.size() - 1, 1);
  style.colour = ramps[std::min(rank - (first_has_names ? 1 : 0), ramps.size() - 1)][step];
  return style;
}

Style SweepView::style(const Point& point) const {
  return varied_.empty() ? measured_style(0) : style(varied_[0], point.values[varied_[0]]);
}

const Point* SweepView::at(const std::vector<std::size_t>& values) const {
  const auto found = points_.find(values);
  return found == points_.end() ? nullptr : found->second;
}

const Point* SweepView::tuned_at(std::vector<std::size_t> values) const {
  if (run_.tuned_keys.empty() || winners_.empty()) return at(values);
  const auto found = winners_.find(untuned(std::move(values)));
  return found == winners_.end() ? nullptr : found->second;
}

std::vector<const Point*> SweepView::line(std::size_t key, const std::vector<std::size_t>& values,
                                          std::vector<std::size_t> base) const {
  if (const Point* best = tuned_at(base)) base = best->values;
  std::vector<const Point*> points;
  for (const std::size_t value : values) {
    base[key] = value;
    if (const Point* point = is_tuned(key) ? at(base) : tuned_at(base)) points.push_back(point);
  }
  return points;
}

std::string SweepView::held(const std::vector<std::size_t>& free_keys) const {
  std::string text;
  for (const std::size_t key : varied_) {
    if (contains(free_keys, key)) continue;
    const SweptKey& swept = run_.keys[key];
    const bool at_best = is_tuned(key) && !winners_.empty();
    append_item(text, at_best ? swept.name + " at its best" : swept.setting(reference_[key]));
  }
  return text.empty() ? text : " With " + text + ".";
}

}  // namespace twinsgd::report
