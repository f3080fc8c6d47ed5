// Draws the metrics against t, with their bounds.
#include <algorithm>

#include "report/figures.hpp"
#include "report/sweep_view.hpp"
#include "report/text.hpp"
#include "support/format.hpp"

namespace twinsgd::report {
namespace {

constexpr const char* time_title = "updates t";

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
  return std::ranges::any_of(curve, [](const Estimate& e) { return is_plottable(e.mean); });
}

void add_levels_over_curve(Panel& panel, const Point& point, const std::vector<Estimate>& curve,
                           std::string_view colour) {
  const auto first = std::ranges::find_if(curve, [](const Estimate& e) { return e.t > 0; });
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

/// By its place among the claims that the run judged, so it is the same in every figure.
std::string_view colour_of_claim(const ReportData& run, const std::string& claim) {
  std::vector<std::string_view> names;
  for (const ClaimSummary& summary : run.claims) {
    if (!summary.side.empty() && !contains(names, summary.claim)) names.emplace_back(summary.claim);
  }
  return claim_colours[(std::find(names.begin(), names.end(), claim) - names.begin()) % claim_colours.size()];
}

/// Where bounds are drawn: over the means, and over those bounds that leave the means a third of the axis, or
/// are within ten times them.
Extent reach_of_bounds(const Series& measured, const Point& point, const std::vector<std::size_t>& claims,
                       bool times_t) {
  Extent means;
  for (const Sample& s : measured.samples) {
    if (s.y != 0) means.add(std::abs(s.y));
  }
  if (means.empty()) return {-HUGE_VAL, HUGE_VAL};
  const double most = std::max(10.0, std::pow(means.high / means.low, 2));
  Extent reach{means.low / 2, means.high * 2};
  for (const BoundRow& row : point.bounds) {
    const double y = times_t ? row.t * row.bound : row.bound;
    if (contains(claims, row.summary) && y >= means.low / most && y <= means.high * most) reach.add(y);
  }
  return reach;
}

/// A printed bound is dashed, and its correction dash-dotted. The panel's first series is the measurement.
void add_bounds(Panel& panel, const ReportData& run, const Point& point,
                const std::vector<std::size_t>& claims, bool times_t, Figure& figure) {
  const Extent reach = reach_of_bounds(panel.series.front(), point, claims, times_t);
  Series violations{"violated here", {ink, 0, "", Marker::cross}, {}};
  for (const std::size_t index : claims) {
    const ClaimSummary& summary = run.claims[index];
    const std::string_view colour = colour_of_claim(run, summary.claim);
    Series bound{
        bound_label(summary), {colour, 1.5, summary.form == "corrected" ? "10 2.5 2 2.5" : "6 3"}, {}};
    Series above{bound.label + ", above the scale", {colour, 0, "", Marker::triangle, true}, {}};
    Series below{bound.label + ", below the scale", {colour, 0, "", Marker::wedge, true}, {}};
    for (const BoundRow& row : point.bounds) {
      if (row.summary != index) continue;
      const double y = times_t ? row.t * row.bound : row.bound;
      const Sample drawn{row.t, std::clamp(y, reach.low, reach.high)};
      bound.samples.push_back({row.t, drawn.y == y ? y : kNoValue});
      if (drawn.y != y) (y > drawn.y ? above : below).samples.push_back(drawn);
      if (row.violated) violations.samples.push_back(drawn);
    }
    figure.has_bounds |= !bound.samples.empty();
    panel.series.insert(panel.series.end(), {std::move(bound), std::move(above), std::move(below)});
  }
  std::ranges::sort(violations.samples, {}, &Sample::x);
  figure.has_violation |= !violations.samples.empty();
  panel.series.push_back(std::move(violations));
}

/// One panel for each point. With `only_claim` it draws t times the metric, against that claim alone.
void add_panel_figure(std::vector<Figure>& figures, const ReportData& run, const SweepView& view,
                      std::size_t metric, std::string_view only_claim = {}) {
  const std::string& name = run.metrics[metric];
  const bool times_t = !only_claim.empty();
  const std::vector<std::size_t> claims = drawable_tallies(run, name, only_claim);
  Chart chart{time_title, (times_t ? "t × " : "") + metric_title(name), {}};
  const auto is_drawn = [&](const BoundRow& row) { return std::ranges::binary_search(claims, row.summary); };
  Figure figure;
  for (const std::size_t index : run.featured) {
    const Point& point = run.points[index];
    const std::vector<Estimate>& curve = point.curves[metric];
    // A single checkpoint is left to the figures across the sweep.
    if (!has_means(curve) || curve.size() == 1 || (times_t && std::ranges::none_of(point.bounds, is_drawn)))
      continue;
    Panel& panel = chart.panels.emplace_back(Panel{point_title(run, point), {}, !ends_early(point.status)});
    add_estimates(panel, curve, "measured, with 95% interval", view.style(point), times_t);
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
  if (chart.panels.size() != run.points.size()) {
    figure.caption += formatted(" Shows {} of {}; results.csv has every curve.", chart.panels.size(),
                                counted(run.points.size(), "point"));
  }
  figure.svg = draw_chart(chart, figure.title);
  figures.push_back(std::move(figure));
}

void add_overlay_figure(std::vector<Figure>& figures, const ReportData& run, const SweepView& view,
                        std::size_t key, std::size_t metric) {
  const std::string& name = run.metrics[metric];
  const SweptKey& swept = run.keys[key];
  Panel panel;
  std::size_t shown = 0;
  for (const Point* point : view.line(key, view.shown(key), view.reference())) {
    // A diverged curve would flatten the others.
    if (ends_early(point->status) || !has_means(point->curves[metric])) continue;
    const std::vector<Estimate>& curve = point->curves[metric];
    const Style style = view.style(key, point->values[key]);
    add_estimates(panel, curve, swept.setting(point->values[key]), style, false);
    if (name == "excess_risk") add_levels_over_curve(panel, *point, curve, style.colour);
    shown += curve.size() > 1 ? 1 : 0;
  }
  if (shown < 2) return;
  const std::string title = metric_title(name) + " against t, by " + swept.name;
  std::string caption = "Bands are 95% intervals." + view.held({key});
  if (shown < swept.labels.size())
    caption += formatted(" Shows {} of {}.", shown, counted(swept.labels.size(), "value"));
  figures.push_back({name + (key == view.varied()[0] ? "-compared" : "-by-" + swept.name), title, caption,
                     draw_chart({time_title, metric_title(name), {std::move(panel)}}, title)});
}

}  // namespace

std::vector<Figure> time_figures(const ReportData& run) {
  const SweepView view(run);
  std::vector<Figure> figures;
  for (std::size_t metric = 0; metric < run.metrics.size(); ++metric) {
    add_panel_figure(figures, run, view, metric);
    if (run.metrics[metric] != "excess_risk") continue;
    for (const char* claim : {"lemma-5.2", "theorem-5.1"})
      add_panel_figure(figures, run, view, metric, claim);
  }
  for (std::size_t metric = 0; metric < run.metrics.size(); ++metric) {
    for (const std::size_t key : view.varied()) add_overlay_figure(figures, run, view, key, metric);
  }
  return figures;
}

}  // namespace twinsgd::report
