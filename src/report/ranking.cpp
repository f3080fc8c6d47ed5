// The ranking that opens the page of a sweep with [compare].
#include <algorithm>
#include "report/page.hpp"
#include "report/sweep_view.hpp"
#include "report/text.hpp"
#include "support/format.hpp"

namespace twinsgd::report {
namespace {

constexpr std::size_t most_ranked_in_a_figure = 16;

std::string setting_of(const ReportData& run, const SweepView& view, const Point& point, bool tuned) {
  std::vector<std::size_t> omitted;
  for (std::size_t key = 0; key < run.keys.size(); ++key) {
    if (view.is_tuned(key) != tuned) omitted.push_back(key);
  }
  const std::string text = run.settings(point, omitted);
  return text.empty() && !tuned ? formatted("point {}", point.id) : text;
}

/// A long label is cut at its end, so the rank and the numbers come before any names.
std::string ranking_label(const ReportData& run, const SweepView& view, const RankedRow& row) {
  std::string numbers, names;
  for (const std::size_t key : view.varied()) {
    const SweptKey& swept = run.keys[key];
    const std::size_t value = run.points[row.point].values[key];
    if (view.is_tuned(key)) continue;
    swept.numbers.empty() ? append_item(names, swept.labels[value])
                          : append_item(numbers, swept.setting(value));
  }
  append_item(numbers, names);
  return formatted("{}. {}", row.rank, numbers);
}

Figure ranking_figure(const ReportData& run, const SweepView& view) {
  Chart chart{"best first", metric_title(run.compared_metric), {Panel{}}, false, true};
  for (const RankedRow& row : run.ranking) {
    if (row.rank == 0 || chart.categories.size() == most_ranked_in_a_figure) break;
    const Point& point = run.points[row.point];
    Style style =
        view.varied().empty() || view.is_tuned(view.varied()[0]) ? measured_style(0) : view.style(point);
    style.width = 0;
    const auto x = static_cast<double>(chart.categories.size());
    chart.panels[0].series.push_back(
        {"mean, with 95% interval", style, {{x, row.value.mean, row.value.low, row.value.high}}, true});
    chart.categories.push_back(ranking_label(run, view, row));
  }
  std::string caption =
      "The bars are not paired, so rows whose bars overlap may still differ; the table says which do.";
  if (chart.categories.size() < run.ranking.size())
    caption += formatted(" Shows the best {} of {}.", chart.categories.size(),
                         counted(run.ranking.size(), "setting"));
  const std::string title = "ranking by " + chart.y_title;
  return {"ranking", title, caption, draw_chart(chart, title)};
}

/// Each setting's steps at its best, with a series for each value of a second key.
Figure steps_figure(const ReportData& run, const SweepView& view, std::size_t key, std::size_t hue) {
  const SweptKey& swept = run.keys[key];
  const bool named = swept.numbers.empty();
  Chart chart{swept.name,
              formatted("steps to {} {}", metric_title(run.compared_metric), run.reach),
              {Panel{}},
              !named && std::ranges::min(swept.numbers) > 0,
              true};
  if (named) chart.categories = swept.labels;
  std::vector<std::size_t> base = view.reference();
  for (const std::size_t value : hue == key ? std::vector<std::size_t>{0} : view.shown(hue)) {
    if (hue != key) base[hue] = value;
    Series& series =
        chart.panels[0].series.emplace_back(Series{hue == key ? "at its best" : run.keys[hue].setting(value),
                                                   hue == key ? measured_style(0) : view.style(hue, value),
                                                   {},
                                                   true});
    if (named) series.style.width = 0;
    for (const Point* point : view.line(key, view.in_order(key), base)) {
      const auto row =
          std::ranges::find(run.ranking, std::size_t(point - run.points.data()), &RankedRow::point);
      series.samples.push_back({named ? double(point->values[key]) : swept.numbers[point->values[key]],
                                row == run.ranking.end() ? kNoValue : row->steps});
    }
  }
  const std::string title = chart.y_title + " against " + swept.name;
  return {"steps-vs-" + swept.name, title,
          "The first checkpoint at or below that value, if any is." + view.held({key, hue}),
          draw_chart(chart, title)};
}

std::vector<Figure> steps_figures(const ReportData& run, const SweepView& view) {
  std::vector<std::size_t> keys = view.varied();
  std::erase_if(keys, [&](std::size_t key) { return view.is_tuned(key); });
  std::vector<Figure> figures;
  if (std::isnan(run.ranking.front().steps)) return figures;
  for (const std::size_t key : keys)
    figures.push_back(steps_figure(run, view, key, key == keys[0] && keys.size() > 1 ? keys[1] : keys[0]));
  return figures;
}

}  // namespace

void add_ranking(Page& page, const ReportData& run) {
  if (run.ranking.empty()) return;
  const SweepView view(run);
  const RankedRow& first = run.ranking.front();
  page.heading("Ranking");
  if (first.rank > 0) {
    const Point& best = run.points[first.point];
    const std::string tuning = setting_of(run, view, best, true);
    const std::string metric = metric_title(run.compared_metric);
    page.paragraph(
        formatted("{} {}{}. {}",
                  run.reach.empty() ? formatted("The least {} at the last checkpoint is that of", metric)
                                    : formatted("The soonest to {} {} is", metric, run.reach),
                  setting_of(run, view, best, false), tuning.empty() ? "" : ", at " + tuning, first.note));
    page.figures(run.reach.empty() ? std::vector{ranking_figure(run, view)} : steps_figures(run, view));
  }
  if (!run.tuned_keys.empty()) {
    page.paragraph(
        "These means come from a second run of each best point, on fresh random streams, so choosing the "
        "best has not biased them.");
  }
  Table table{{"rank", "setting", "mean", "notes"}};
  for (const RankedRow& row : run.ranking) {
    const Point& point = run.points[row.point];
    const Estimate& e = row.value;
    const std::string interval =
        std::isnan(e.low + e.high) ? "" : number(e.low, 3) + " to " + number(e.high, 3);
    table.rows.push_back({plain(row.rank > 0 ? std::to_string(row.rank) : "none"),
                          plain(setting_of(run, view, point, false)) +
                              small_print(row.rank > 0 ? setting_of(run, view, point, true) : ""),
                          unbroken(number(e.mean)) + small_print(interval), plain(row.note)});
  }
  page.table(table);
}

}  // namespace twinsgd::report
