// Draws the last checkpoint against the swept keys.
#include <algorithm>
#include <optional>

#include "report/figures.hpp"
#include "report/heat_map.hpp"
#include "report/sweep_view.hpp"
#include "report/text.hpp"
#include "support/format.hpp"
#include "theory/interval.hpp"

namespace twinsgd::report {
namespace {

constexpr std::size_t most_cells_a_side = 120, no_key = CsvReader::absent;

struct PowerLaw {
  double slope, half_width;  ///< Of a 95% interval.
  std::vector<Sample> ends;
};

/// Nothing unless there are three positive means or more, and a line passes near them all. Leaving out means
/// that are not positive would bias the slope, so then there is no fit either.
std::optional<PowerLaw> fit_power_law(std::vector<Sample> samples) {
  std::erase_if(samples, [](const Sample& s) { return !is_plottable(s.y) || s.x <= 0; });
  if (samples.size() < 3 || samples.front().x == samples.back().x) return {};
  const auto count = static_cast<double>(samples.size());
  double mean_x = 0, mean_y = 0, xx = 0, xy = 0;
  Extent heights;
  for (const Sample& s : samples) {
    if (s.y <= 0) return {};
    mean_x += std::log(s.x) / count;
    mean_y += std::log(s.y) / count;
    heights.add(std::log(s.y));
  }
  for (const Sample& s : samples) {
    xx += (std::log(s.x) - mean_x) * (std::log(s.x) - mean_x);
    xy += (std::log(s.x) - mean_x) * (std::log(s.y) - mean_y);
  }
  const auto on_line = [&](double x) {
    return Sample{x, std::exp(mean_y + xy / xx * (std::log(x) - mean_x))};
  };

  double scatter = 0, from_errors = 0;
  for (const Sample& s : samples) {
    const double miss = std::log(s.y / on_line(s.x).y);
    const double half_width = s.high > s.low ? (s.high - s.low) / (2 * s.y) : 0;
    if (std::abs(miss) > 1.5 * half_width + 0.03 * (heights.high - heights.low)) return {};
    scatter += miss * miss;
    // The points share random numbers, so their errors are added as if they all pulled one way.
    from_errors += std::abs(std::log(s.x) - mean_x) / xx * half_width;
  }
  const double from_scatter = upper_quantile(0.025, count - 1) * std::sqrt(scatter / (count - 2) / xx);
  return PowerLaw{xy / xx,
                  std::hypot(from_errors, from_scatter),
                  {on_line(samples.front().x), on_line(samples.back().x)}};
}

/// One metric at the last checkpoint against one key. A second key tells the series apart, and where each
/// setting's curve against a tuned key is wanted, a third tells the panels apart.
class KeyFigure {
 public:
  KeyFigure(const ReportData& run, const SweepView& view, std::size_t key, std::size_t metric)
      : run_(run),
        view_(view),
        key_(key),
        metric_(metric),
        swept_(run.keys[key]),
        chart_{swept_.name, metric_title(run.metrics[metric]), {}} {
    std::vector<std::size_t> others = view.varied();
    std::erase_if(others, [&](std::size_t other) { return other == key || view.is_tuned(other); });
    if (!others.empty()) hue_ = others[0];
    if (others.size() > 1 && view.is_tuned(key)) panel_key_ = others[1];
    chart_.log_x = !swept_.numbers.empty() && std::ranges::min(swept_.numbers) > 0;
    chart_.error_bars = true;
    if (swept_.numbers.empty()) chart_.categories = swept_.labels;
  }

  void add_to(std::vector<Figure>& figures) {
    std::vector<std::size_t> base = view_.reference();
    for (const std::size_t value : values_of(panel_key_)) {
      chart_.panels.push_back({label_of(panel_key_, value), {}});
      if (panel_key_ != no_key) base[panel_key_] = value;
      const std::vector<std::size_t> hues = values_of(hue_);
      for (std::size_t rank = 0; rank < hues.size(); ++rank) {
        if (hue_ != no_key) base[hue_] = hues[rank];
        add_line(base, (static_cast<double>(rank) + 0.5) / static_cast<double>(hues.size()));
      }
    }
    if (drawn_ == 0) return;
    const std::string title = chart_.y_title + " against " + swept_.name;
    figures.push_back(
        {run_.metrics[metric_] + "-vs-" + swept_.name, title, caption(), draw_chart(chart_, title)});
  }

 private:
  std::vector<std::size_t> values_of(std::size_t key) const {
    return key == no_key ? std::vector<std::size_t>{0} : view_.shown(key);
  }
  std::string label_of(std::size_t key, std::size_t value) const {
    return key == no_key ? "" : run_.keys[key].setting(value);
  }

  /// `place` is the series' own, from 0 to 1, within each category.
  void add_line(const std::vector<std::size_t>& base, double place) {
    const bool categorical = swept_.numbers.empty();
    const Point* best = view_.is_tuned(key_) && !run_.ranking.empty() ? view_.tuned_at(base) : nullptr;
    const Style alone =
        view_.varied().size() == 1 && !categorical ? measured_style(0) : Style{ink, 1.9, "", Marker::circle};
    Series measured{hue_ == no_key ? "measured" : label_of(hue_, base[hue_]),
                    hue_ == no_key ? alone : view_.style(hue_, base[hue_]),
                    {},
                    true};
    Series exact{"exact", categorical ? Style{ink, 0, "", Marker::dash} : exact_style, {}};
    Series least{"least " + metric_title(run_.compared_metric), {ink, 0, "", Marker::ring}, {}};
    if (categorical) measured.style.width = 0;
    std::vector<std::pair<double, const Point*>> placed;
    std::size_t drawn = 0;
    for (const Point* point : view_.line(key_, view_.in_order(key_), base)) {
      const std::size_t value = point->values[key_];
      placed.emplace_back(categorical ? static_cast<double>(value) : swept_.numbers[value], point);
      const double x = placed.back().first + (categorical ? 0.7 * (place - 0.5) : 0);
      const Estimate e = point->final_estimate(metric_);
      measured.samples.push_back({x, e.mean, e.low, e.high});
      exact.samples.push_back({x, e.exact});
      if (point == best) least.samples.push_back({x, e.mean});
      drawn += is_plottable(e.mean) ? 1 : 0;
    }
    drawn_ += drawn;
    missing_ += swept_.labels.size() - drawn;

    Panel& panel = chart_.panels.back();
    const std::string_view colour = measured.style.colour;
    // In a grid of panels, one legend could not hold each panel's slopes.
    if (const auto fit =
            chart_.log_x && panel_key_ == no_key ? fit_power_law(measured.samples) : std::nullopt) {
      measured.label += formatted(": slope {}{:.2f} ± {:.2f}", fit->slope <= -0.005 ? "−" : "",
                                  std::abs(fit->slope), std::max(fit->half_width, 0.01));
      panel.series.push_back({"fitted power law", {colour, 1, "6 3"}, fit->ends, false, false});
      has_slope_ = true;
    }
    panel.series.insert(panel.series.end(), {std::move(measured), std::move(exact), std::move(least)});
    if (run_.metrics[metric_] == "excess_risk")
      add_risk_levels(panel, placed, hue_ == no_key ? grey : colour, categorical);
  }

  std::string caption() const {
    std::string text = "At the last checkpoint, with 95% intervals." + view_.held({key_, hue_, panel_key_});
    if (has_slope_) text += " A slope is given where a line fits, with its 95% interval.";
    for (const std::size_t other : {hue_, panel_key_}) {
      if (other == no_key || view_.shown(other).size() == run_.keys[other].labels.size()) continue;
      text += formatted(" Shows {} of {} of {}.", view_.shown(other).size(),
                        counted(run_.keys[other].labels.size(), "value"), run_.keys[other].name);
    }
    if (missing_ > 0) text += formatted(" Leaves out {} with no final value.", counted(missing_, "point"));
    if (swept_.labels.size() > 200) text += " Points less than two pixels apart are thinned, after the fit.";
    return text;
  }

  const ReportData& run_;
  const SweepView& view_;
  const std::size_t key_, metric_;
  const SweptKey& swept_;
  Chart chart_;
  std::size_t hue_ = no_key, panel_key_ = no_key, drawn_ = 0, missing_ = 0;
  bool has_slope_ = false;
};

void add_heat_map(std::vector<Figure>& figures, const ReportData& run, const SweepView& view,
                  std::size_t x_key, std::size_t y_key, std::size_t metric) {
  HeatMap map{run.keys[x_key].name, run.keys[y_key].name, metric_title(run.metrics[metric]), {}, {}, {}};
  const std::vector<std::size_t> columns = view.in_order(x_key, most_cells_a_side);
  for (const std::size_t column : columns) map.columns.push_back(run.keys[x_key].labels[column]);
  std::vector<std::size_t> values = view.reference();
  for (const std::size_t row : view.in_order(y_key, most_cells_a_side)) {
    map.rows.push_back(run.keys[y_key].labels[row]);
    for (const std::size_t column : columns) {
      values[x_key] = column;
      values[y_key] = row;
      const Point* point = view.at(values);
      map.values.push_back(point == nullptr                     ? kNoValue
                           : point->status == Status::kDiverged ? HUGE_VAL
                                                                : point->final_estimate(metric).mean);
    }
  }
  if (std::ranges::none_of(map.values, is_plottable)) return;
  std::string caption = "The mean at the last checkpoint.";
  if (view.varied().size() > 2)
    caption += " With " + run.settings(*view.at(view.reference()), {x_key, y_key}) + ".";
  const std::size_t width = run.keys[x_key].labels.size(), height = run.keys[y_key].labels.size();
  if (map.values.size() < width * height) {
    caption += formatted(" Shows an even spread of {} × {} from {} × {} values.", map.columns.size(),
                         map.rows.size(), grouped(width), grouped(height));
  }
  const std::string title = formatted("{} over {} and {}", map.value_title, map.x_title, map.y_title);
  figures.push_back({run.metrics[metric] + "-heat-map", title, caption, draw_heat_map(map, title)});
}

}  // namespace

std::vector<Figure> sweep_figures(const ReportData& run) {
  const SweepView view(run);
  std::vector<Figure> figures;
  std::vector<std::size_t> varied = view.varied();
  std::ranges::sort(varied, {}, [&](std::size_t key) { return std::pair(!view.is_tuned(key), key); });
  for (const std::size_t key : varied) {
    for (std::size_t m = 0; m < run.metrics.size(); ++m) KeyFigure(run, view, key, m).add_to(figures);
  }
  if (varied.size() < 2) return figures;

  // Of more than two keys, the two with the most values.
  std::ranges::stable_sort(varied, std::greater(),
                           [&](std::size_t key) { return run.keys[key].labels.size(); });
  std::size_t x_key = std::min(varied[0], varied[1]), y_key = std::max(varied[0], varied[1]);
  // Words read better beside rows than under columns.
  if (run.keys[x_key].numbers.empty()) std::swap(x_key, y_key);
  for (std::size_t m = 0; m < run.metrics.size(); ++m) add_heat_map(figures, run, view, x_key, y_key, m);
  return figures;
}

}  // namespace twinsgd::report
