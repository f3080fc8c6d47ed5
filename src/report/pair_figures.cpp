// Draws the files about single pairs, for the points that have panels. It keeps only what it draws.
#include <algorithm>
#include "report/figures.hpp"
#include "report/sweep_view.hpp"
#include "report/text.hpp"
#include "support/format.hpp"

namespace twinsgd::report {
namespace {

constexpr std::size_t most_drawn_pairs = 32, most_drawn_rows = 12;

/// By metric, and then by the point's place among all.
template <class Item>
using ByPanel = std::map<std::size_t, std::map<std::size_t, Item>>;
/// By level, or by pair.
using Lines = std::map<double, std::vector<Sample>>;

/// Calls add(item) at each row of a featured point.
template <class Item, class Add>
ByPanel<Item> read_panels(CsvReader& csv, const ReportData& run, Add add) {
  const std::size_t id = csv.column(column::kPoint), name = csv.column(column::kMetric);
  ByPanel<Item> panels;
  while (csv.next()) {
    const double own = csv.value(id);
    const auto point =
        std::ranges::find_if(run.featured, [&](std::size_t i) { return double(run.points[i].id) == own; });
    const std::size_t metric = std::ranges::find(run.metrics, csv.text(name)) - run.metrics.begin();
    if (point != run.featured.end() && metric < run.metrics.size()) add(panels[metric][*point]);
  }
  return panels;
}

Series mean_series(const Point& point, std::size_t metric) {
  Series mean{"mean", {ink, 1.9, "6 3"}, {}, true};
  for (const Estimate& e : point.curves[metric]) mean.samples.push_back({e.t, e.mean});
  return mean;
}

bool has_one_checkpoint(const std::map<std::size_t, Lines>& points) {
  return std::ranges::all_of(points, [](const auto& point) {
    return point.second.empty() || point.second.begin()->second.size() == 1;
  });
}

/// At a single checkpoint, the levels are the x axis and each point is a series.
Chart quantile_chart(const ReportData& run, std::size_t metric, const std::map<std::size_t, Lines>& points) {
  const bool by_level = has_one_checkpoint(points);
  Chart chart{by_level ? "level" : "updates t", metric_title(run.metrics[metric]),
              std::vector<Panel>(by_level ? 1 : 0), !by_level, by_level};
  for (const auto& [index, levels] : points) {
    const Point& point = run.points[index];
    if (by_level) {
      std::vector<Series>& all = chart.panels[0].series;
      Series& series = all.emplace_back(
          Series{run.keys.empty() ? "quantile" : run.settings(point), measured_style(all.size()), {}, true});
      for (const auto& [level, samples] : levels)
        series.samples.push_back({level, samples[0].y, samples[0].low, samples[0].high});
      continue;
    }
    Panel& panel = chart.panels.emplace_back(Panel{run.settings(point), {}});
    for (const std::size_t i : spread(levels.size(), SweepView::most_series)) {
      const auto& [level, samples] = *std::next(levels.begin(), std::ptrdiff_t(i));
      panel.series.push_back(
          {formatted("{:g} quantile", level), measured_style(panel.series.size()), samples, true});
    }
    panel.series.push_back(mean_series(point, metric));
  }
  return chart;
}

void add_quantile_figures(std::vector<Figure>& figures, CsvReader csv, const ReportData& run) {
  const std::size_t t = csv.column(column::kT), level = csv.column("level"), value = csv.column("value"),
                    low = csv.column(column::kLow), high = csv.column(column::kHigh);
  const auto add = [&](Lines& lines) {
    if (std::isnan(csv.value(level))) csv.reject("'level' should be a number");
    lines[csv.value(level)].push_back({csv.value(t), csv.value(value), csv.value(low), csv.value(high)});
  };
  for (const auto& [metric, points] : read_panels<Lines>(csv, run, add)) {
    const std::string title = "quantiles of " + metric_title(run.metrics[metric]);
    figures.push_back({run.metrics[metric] + "-quantiles", title,
                       "Of plain pairs, with 95% intervals where both ends are known.",
                       draw_chart(quantile_chart(run, metric, points), title)});
  }
}

void add_influence_figures(std::vector<Figure>& figures, CsvReader csv, const ReportData& run) {
  const std::size_t row = csv.column("row"), mean = csv.column(column::kMean),
                    error = csv.column(column::kStderr);
  const auto add = [&](std::vector<Sample>& largest) {
    const double y = csv.value(mean), half = 1.96 * csv.value(error);
    if (!is_plottable(y)) return;
    largest.insert(std::ranges::upper_bound(largest, y, std::greater(), &Sample::y),
                   {csv.value(row), y, y - half, y + half});
    largest.resize(std::min(largest.size(), most_drawn_rows));
  };
  for (auto& [metric, points] : read_panels<std::vector<Sample>>(csv, run, add)) {
    auto& [index, largest] = *points.begin();
    if (largest.empty()) continue;
    Chart chart{"row of the data", metric_title(run.metrics[metric]), {}, false, true};
    for (Sample& sample : largest)
      chart.categories.push_back(
          formatted("{:.0f}", std::exchange(sample.x, double(chart.categories.size()))));
    Style style = measured_style(0);
    style.width = 0;
    chart.panels.push_back({run.settings(run.points[index]),
                            {{"mean given this row, with 95% interval", style, largest, true}}});
    const std::string title = "the most influential rows, by " + chart.y_title;
    figures.push_back({run.metrics[metric] + "-influence", title,
                       "At the last checkpoint. The largest of many noisy means are somewhat too high.",
                       draw_chart(chart, title)});
  }
}

void add_path_figures(std::vector<Figure>& figures, CsvReader csv, const ReportData& run) {
  const std::size_t pair = csv.column("pair"), t = csv.column(column::kT), value = csv.column("value");
  const auto add = [&](Lines& lines) {
    if (csv.value(pair) < most_drawn_pairs)
      lines[csv.value(pair)].push_back({csv.value(t), csv.value(value)});
  };
  for (const auto& [metric, points] : read_panels<Lines>(csv, run, add)) {
    if (has_one_checkpoint(points)) continue;
    Chart chart{"updates t", metric_title(run.metrics[metric]), {}};
    for (const auto& [index, pairs] : points) {
      Panel& panel = chart.panels.emplace_back(Panel{run.settings(run.points[index]), {}});
      for (const auto& path : pairs) panel.series.push_back({"one pair", {palette[0], 0.7}, path.second});
      panel.series.push_back(mean_series(run.points[index], metric));
    }
    const std::string title = chart.y_title + " of single pairs";
    figures.push_back(
        {run.metrics[metric] + "-pairs", title,
         formatted("Up to {} pairs. A path is drawn where its value is positive.", most_drawn_pairs),
         draw_chart(chart, title)});
  }
}

}  // namespace

std::vector<Figure> pair_figures(const ReportData& run, const std::filesystem::path& folder,
                                 const std::vector<std::string>& tables) {
  constexpr std::array kDrawings = {add_quantile_figures, add_influence_figures, add_path_figures};
  std::vector<std::string> keys;
  keys.reserve(run.keys.size());
  for (const SweptKey& key : run.keys) keys.push_back(key.name);
  std::vector<Figure> figures;
  for (std::size_t i = 0; i < kPairTables.size(); ++i) {
    if (contains(tables, kPairTables[i].file))
      kDrawings[i](figures, CsvReader(folder / kPairTables[i].file, keys), run);
  }
  return figures;
}

}  // namespace twinsgd::report
