
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "report/figures.hpp"
#include "report/heat_map.hpp"
#include "report/text.hpp"
#include "support/format.hpp"

namespace twinsgd::report {
namespace {

constexpr std::size_t most_slices = 6, most_cells_a_side = 120;

/// Points that differ only in the keys being drawn.
using Slice = std::vector<const Point*>;

std::vector<Slice> slices_along(const ReportData& run, const std::vector<std::size_t>& free_keys) {
  std::map<std::vector<std::size_t>, Slice> by_other_keys;
  std::vector<std::size_t> values;
  for (const Point& point : run.points) {
    values = point.values;
    for (const std::size_t key : free_keys) values[key] = 0;
    by_other_keys[values].push_back(&point);
  }
  std::vector<Slice> slices;
  slices.reserve(by_other_keys.size());
  for (auto& entry : by_other_keys) slices.push_back(std::move(entry.second));
  return slices;
}

std::size_t count_with_mean(const Slice& slice, std::size_t metric) {
  return std::count_if(slice.begin(), slice.end(),
                       [&](const Point* point) { return is_plottable(point->final_estimate(metric).mean); });
}

struct PowerLaw {
  double slope = no_value;
  std::vector<Sample> ends;
};

/// Least squares of log y on log x. Leaving out means that are not positive would bias the slope, so
/// then there is no fit.
PowerLaw fit_power_law(std::vector<Sample> samples) {
  std::erase_if(samples, [](const Sample& s) { return !is_plottable(s.y) || s.x <= 0; });
  if (samples.size() < 2 || samples.front().x == samples.back().x) return {};
  double mean_x = 0, mean_y = 0, xx = 0, xy = 0;
  for (const Sample& s : samples) {
    if (s.y <= 0) return {};
    mean_x += std::log(s.x) / static_cast<double>(samples.size());
    mean_y += std::log(s.y) / static_cast<double>(samples.size());
  }
  for (const Sample& s : samples) {
    xx += (std::log(s.x) - mean_x) * (std::log(s.x) - mean_x);
    xy += (std::log(s.x) - mean_x) * (std::log(s.y) - mean_y);
  }
  const auto on_line = [&](double x) {
    return Sample{x, std::exp(mean_y + xy / xx * (std::log(x) - mean_x))};
  };
  return {xy / xx, {on_line(samples.front().x), on_line(samples.back().x)}};
}

/// Draws a slice as the `rank`th of `count` series.
void add_slice(Chart& chart, const ReportData& run, const Slice& slice, std::size_t key, std::size_t metric,
               std::size_t rank, std::size_t count) {
  const std::vector<double>& numbers = run.keys[key].numbers;
  const bool categorical = numbers.empty();
  std::vector<std::pair<double, const Point*>> placed;
  for (const Point* point : slice) {
    const std::size_t value = point->values[key];
    placed.emplace_back(categorical ? static_cast<double>(value) : numbers[value], point);
  }
  std::sort(placed.begin(), placed.end());

  const std::string others = run.settings(*slice.front(), {key});
  Series measured{others.empty() ? "measured" : others, measured_style(rank), {}, true};
  Series exact{"exact", exact_style, {}};
  double offset = 0;
  if (categorical) {
    measured.style.width = 0;
    exact.style = {ink, 0, "", Marker::dash};
    offset = 0.7 * ((static_cast<double>(rank) + 0.5) / static_cast<double>(count) - 0.5);
  }
  for (const auto& [x, point] : placed) {
    const Estimate e = point->final_estimate(metric);
    measured.samples.push_back({x + offset, e.mean, e.low, e.high});
    exact.samples.push_back({x + offset, e.exact});
  }

  Panel& panel = chart.panels.front();
  const std::string_view colour = measured.style.colour;
  const PowerLaw fit = chart.log_x ? fit_power_law(measured.samples) : PowerLaw{};
  if (std::isfinite(fit.slope)) {
    measured.label += formatted(": slope {}{:.2f}", fit.slope <= -0.005 ? "−" : "", std::abs(fit.slope));
    panel.series.push_back({"fitted power law", {colour, 1, "6 3"}, fit.ends, false, false});
  }
  panel.series.push_back(std::move(measured));
  panel.series.push_back(std::move(exact));
  if (run.metrics[metric] == "excess_risk")
    add_risk_levels(panel, placed, count == 1 ? grey : colour, categorical);
}

void add_key_figure(std::vector<Figure>& figures, const ReportData& run, const std::vector<Slice>& slices,
                    std::size_t key, std::size_t metric) {
  std::vector<const Slice*> usable;
  for (const Slice& slice : slices) {
    if (count_with_mean(slice, metric) > 0) usable.push_back(&slice);
  }
  if (usable.empty()) return;
  const SweptKey& swept = run.keys[key];
  Chart chart{swept.name, metric_title(run.metrics[metric]), {Panel{}}};
  chart.log_x = !swept.numbers.empty() && *std::min_element(swept.numbers.begin(), swept.numbers.end()) > 0;
  chart.error_bars = true;
  if (swept.numbers.empty()) chart.categories = swept.labels;

  const std::vector<std::size_t> shown = spread(usable.size(), most_slices);
  std::size_t missing = 0;
  for (std::size_t rank = 0; rank < shown.size(); ++rank) {
    const Slice& slice = *usable[shown[rank]];
    add_slice(chart, run, slice, key, metric, rank, shown.size());
    missing += slice.size() - count_with_mean(slice, metric);
  }
  std::string caption = "At the last checkpoint, with 95% intervals.";
  if (chart.log_x)
    caption += " Slopes are least-squares fits on these axes, where all the means are positive.";
  if (shown.size() < slices.size()) {
    caption +=
        formatted(" Shows {} of {} of the other keys.", shown.size(), counted(slices.size(), "setting"));
  }
  if (missing > 0) caption += formatted(" Leaves out {} with no final value.", counted(missing, "point"));
  if (swept.labels.size() > 200) caption += " Points less than two pixels apart are thinned, after the fit.";
  const std::string title = chart.y_title + " against " + swept.name;
  figures.push_back({run.metrics[metric] + "-vs-" + swept.name, title, caption, draw_chart(chart, title)});
}

/// Gives each value of a key its cell along one side of a heat map, or `absent` if it is left out.
std::vector<std::size_t> place_cells(const SweptKey& key, std::vector<std::string>& labels) {
  std::vector<std::size_t> order(key.labels.size()), cells(key.labels.size(), CsvReader::absent);
  std::iota(order.begin(), order.end(), 0);
  if (!key.numbers.empty()) {
    std::sort(order.begin(), order.end(), [&](auto a, auto b) { return key.numbers[a] < key.numbers[b]; });
  }
  for (const std::size_t i : spread(order.size(), most_cells_a_side)) {
    cells[order[i]] = labels.size();
    labels.push_back(key.labels[order[i]]);
  }
  return cells;
}

void add_heat_map(std::vector<Figure>& figures, const ReportData& run, const std::vector<Slice>& slices,
                  std::size_t x_key, std::size_t y_key, std::size_t metric) {
  const Slice& slice = *std::max_element(slices.begin(), slices.end(), [&](const Slice& a, const Slice& b) {
    return count_with_mean(a, metric) < count_with_mean(b, metric);
  });
  if (count_with_mean(slice, metric) == 0) return;
  HeatMap map{run.keys[x_key].name, run.keys[y_key].name, metric_title(run.metrics[metric]), {}, {}, {}};
  const std::vector<std::size_t> columns = place_cells(run.keys[x_key], map.columns);
  const std::vector<std::size_t> rows = place_cells(run.keys[y_key], map.rows);
  map.values.assign(map.columns.size() * map.rows.size(), no_value);
  for (const Point* point : slice) {
    const std::size_t column = columns[point->values[x_key]], row = rows[point->values[y_key]];
    if (column == CsvReader::absent || row == CsvReader::absent) continue;
    map.values[row * map.columns.size() + column] =
        point->status == Status::kDiverged ? HUGE_VAL : point->final_estimate(metric).mean;
  }
  std::string caption = "The mean at the last checkpoint.";
  if (slices.size() > 1) caption += " Shows only " + run.settings(*slice.front(), {x_key, y_key}) + ".";
  if (map.values.size() < columns.size() * rows.size()) {
    caption += formatted(" Shows an even spread of {} × {} from {} × {} values.", map.columns.size(),
                         map.rows.size(), grouped(columns.size()), grouped(rows.size()));
  }
  const std::string title = formatted("{} over {} and {}", map.value_title, map.x_title, map.y_title);
  figures.push_back({run.metrics[metric] + "-heat-map", title, caption, draw_heat_map(map, title)});
}

}  // namespace

std::vector<Figure> sweep_figures(const ReportData& run) {
  std::vector<Figure> figures;
  std::vector<std::size_t> varied;
  for (std::size_t key = 0; key < run.keys.size(); ++key) {
    if (run.keys[key].labels.size() < 2) continue;
    varied.push_back(key);
    const std::vector<Slice> slices = slices_along(run, {key});
    for (std::size_t m = 0; m < run.metrics.size(); ++m) add_key_figure(figures, run, slices, key, m);
  }
  if (varied.size() < 2) return figures;

  // Of more than two keys, the two with the most values.
  while (varied.size() > 2) {
    const auto fewest = std::min_element(varied.rbegin(), varied.rend(), [&](std::size_t a, std::size_t b) {
      return run.keys[a].labels.size() < run.keys[b].labels.size();
    });
    varied.erase(std::next(fewest).base());
  }
  // Words read better beside rows than under columns.
  if (run.keys[varied[0]].numbers.empty()) std::swap(varied[0], varied[1]);
  const std::vector<Slice> slices = slices_along(run, varied);
  for (std::size_t m = 0; m < run.metrics.size(); ++m)
    add_heat_map(figures, run, slices, varied[0], varied[1], m);
  return figures;
}

}  // namespace twinsgd::report
