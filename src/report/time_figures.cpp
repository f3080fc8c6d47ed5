
#include <algorithm>
#include <cmath>

#include "report/figures.hpp"
#include "report/text.hpp"
#include "support/format.hpp"

namespace twinsgd::report {
namespace {

constexpr std::string_view time_title = "updates t";

/// "Lemma E.1 as printed, upper bound".
std::string bound_label(const ClaimSummary& summary) {
  std::string label = summary.claim;
  for (std::size_t i = 0; i < label.size() && summary.form != "conjecture"; ++i) {
    if (label[i] == '-') label[i] = ' ';
    if ((i == 0 || label[i - 1] == ' ') && label[i] >= 'a' && label[i] <= 'z') label[i] += 'A' - 'a';
  }
  append_item(label, summary.form == "printed" ? "as printed" : summary.form, " ");
  if (summary.side == "upper" || summary.side == "lower") append_item(label, summary.side + " bound");
  return label;
}

std::string point_title(const ReportData& run, const Point& point) {
  std::string title = run.settings(point);
  if (point.status != Status::kOk) append_item(title, name_of(point.status));
  return title;
}

/// With `times_t`, every value is multiplied by its t.
void add_estimates(Panel& panel, const std::vector<Estimate>& curve, const std::string& label,
                   const Style& style, bool times_t) {
  Series measured{label, style, {}, true}, exact{"exact", exact_style, {}};
  for (const Estimate& e : curve) {
    const double scale = times_t ? e.t : 1;
    measured.samples.push_back({e.t, scale * e.mean, scale * e.low, scale * e.high});
    exact.samples.push_back({e.t, scale * e.exact});
  }
  panel.series.push_back(std::move(measured));
  panel.series.push_back(std::move(exact));
}

bool has_means(const std::vector<Estimate>& curve) {
  return std::any_of(curve.begin(), curve.end(), [](const Estimate& e) { return is_plottable(e.mean); });
}

void add_levels_over_curve(Panel& panel, const Point& point, const std::vector<Estimate>& curve,
                           std::string_view colour) {
  const auto first = std::find_if(curve.begin(), curve.end(), [](const Estimate& e) { return e.t > 0; });
  if (first == curve.end()) return;
  std::vector<std::pair<double, const Point*>> ends{{first->t, &point}};
  if (curve.back().t > first->t) ends.emplace_back(curve.back().t, &point);
  add_risk_levels(panel, ends, colour);
}

/// The claims of `metric` with something to draw; those of one claim alone, if `claim` is given.
std::vector<std::size_t> drawable_tallies(const ReportData& run, const std::string& metric,
                                          std::string_view claim) {
  std::vector<bool> drawable(run.claims.size());
  for (const std::size_t index : run.featured) {
    for (const BoundRow& row : run.points[index].bounds) drawable[row.summary] = true;
  }
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < run.claims.size(); ++i) {
    const ClaimSummary& summary = run.claims[i];
    if (drawable[i] && summary.metric == metric && (claim.empty() || summary.claim == claim))
      found.push_back(i);
  }
  return found;
}

/// A claim has one colour in all the panels; its printed form is dashed, and its correction dash-dotted.
void add_bounds(Panel& panel, const ReportData& run, const Point& point,
                const std::vector<std::size_t>& claims, bool times_t, Figure& figure) {
  std::vector<std::string_view> names;
  Series violations{"violated here", {ink, 0, "", Marker::cross}, {}};
  for (const std::size_t index : claims) {
    const ClaimSummary& summary = run.claims[index];
    const std::size_t rank = std::find(names.begin(), names.end(), summary.claim) - names.begin();
    if (rank == names.size()) names.emplace_back(summary.claim);
    const std::string_view colour = palette[1 + rank % (palette.size() - 1)];
    Series bound{bound_label(summary), {colour, 1.5, summary.form == "printed" ? "6 3" : "10 2.5 2 2.5"}, {}};
    for (const BoundRow& row : point.bounds) {
      if (row.summary != index) continue;
      bound.samples.push_back({row.t, times_t ? row.t * row.bound : row.bound});
      if (row.violated) violations.samples.push_back(bound.samples.back());
    }
    figure.has_bounds |= !bound.samples.empty();
    panel.series.push_back(std::move(bound));
  }
  std::sort(violations.samples.begin(), violations.samples.end(),
            [](const Sample& a, const Sample& b) { return a.x < b.x; });
  figure.has_violation |= !violations.samples.empty();
  panel.series.push_back(std::move(violations));
}

std::string selection_note(const ReportData& run, std::size_t shown) {
  if (shown == run.points.size()) return {};
  return formatted(" Shows {} of {}; results.csv has every curve.", shown,
                   counted(run.points.size(), "point"));
}

/// One panel for each point. With `only_claim` it draws t times the metric, against that claim alone.
void add_panel_figure(std::vector<Figure>& figures, const ReportData& run, std::size_t metric,
                      std::string_view only_claim = {}) {
  const std::string& name = run.metrics[metric];
  const bool times_t = !only_claim.empty();
  const std::vector<std::size_t> claims = drawable_tallies(run, name, only_claim);
  Chart chart{std::string(time_title), (times_t ? "t × " : "") + metric_title(name), {}};
  Figure figure;
  for (const std::size_t index : run.featured) {
    const Point& point = run.points[index];
    const std::vector<Estimate>& curve = point.curves[metric];
    const auto is_drawn = [&](const BoundRow& row) {
      return std::binary_search(claims.begin(), claims.end(), row.summary);
    };
    if (!has_means(curve) || (times_t && std::none_of(point.bounds.begin(), point.bounds.end(), is_drawn)))
      continue;
    Panel& panel = chart.panels.emplace_back(Panel{point_title(run, point), {}});
    add_estimates(panel, curve, "measured, with 95% interval", measured_style(0), times_t);
    add_bounds(panel, run, point, claims, times_t, figure);
    if (name == "excess_risk" && !times_t) add_levels_over_curve(panel, point, curve, grey);
  }
  if (chart.panels.empty()) return;
  figure.name = times_t ? std::string(only_claim) : name;
  figure.title = chart.y_title + (!times_t                    ? " against t"
                                  : only_claim == "lemma-5.2" ? " against Lemma 5.2"
                                                              : " against Theorem 5.1");
  figure.caption = figure.has_bounds ? "Each bound is drawn where its hypotheses hold."
                                     : "No claim gives a bound for these curves.";
  figure.caption += selection_note(run, chart.panels.size());
  figure.svg = draw_chart(chart, figure.title);
  figures.push_back(std::move(figure));
}

void add_overlay_figure(std::vector<Figure>& figures, const ReportData& run, std::size_t metric) {
  const std::string& name = run.metrics[metric];
  Panel panel;
  std::size_t shown = 0;
  for (const std::size_t index : run.featured) {
    const Point& point = run.points[index];
    // A diverged curve would flatten the others; it has its own panel.
    if (point.status == Status::kDiverged || !has_means(point.curves[metric])) continue;
    const Style style = measured_style(shown++);
    add_estimates(panel, point.curves[metric], point_title(run, point), style, false);
    if (name == "excess_risk") add_levels_over_curve(panel, point, point.curves[metric], style.colour);
  }
  if (shown < 2) return;
  const std::string title = metric_title(name) + " against t, points compared";
  figures.push_back({name + "-compared", title, "Bands are 95% intervals." + selection_note(run, shown),
                     draw_chart({std::string(time_title), metric_title(name), {std::move(panel)}}, title)});
}

}  // namespace

std::vector<Figure> time_figures(const ReportData& run) {
  std::vector<Figure> figures;
  for (std::size_t metric = 0; metric < run.metrics.size(); ++metric) {
    add_panel_figure(figures, run, metric);
    if (run.metrics[metric] != "excess_risk") continue;
    for (const char* claim : {"lemma-5.2", "theorem-5.1"}) add_panel_figure(figures, run, metric, claim);
  }
  for (std::size_t metric = 0; metric < run.metrics.size(); ++metric)
    add_overlay_figure(figures, run, metric);
  return figures;
}

}  // namespace twinsgd::report
