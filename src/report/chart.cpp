#include "report/chart.hpp"

#include <algorithm>

#include "report/text.hpp"
#include "support/format.hpp"

namespace twinsgd::report {
namespace {

/// Beyond this many samples, markers would merge.
constexpr std::size_t most_markers = 48;

struct Axes {
  Axis x, y;
};

Axis x_axis_of(const Chart& chart, const Panel& panel) {
  if (!chart.categories.empty())
    return {{-0.5, static_cast<double>(chart.categories.size()) - 0.5}, false, 0};
  const bool logarithmic =
      chart.log_x && std::ranges::any_of(panel.series, [](const Series& series) {
        return series.measured &&
               std::ranges::any_of(series.samples, [](const Sample& s) { return s.x > 0; });
      });
  Extent x;
  for (const Series& series : panel.series) {
    for (const Sample& s : series.samples) {
      if (is_plottable(s.y) && (!logarithmic || s.x > 0)) x.add(s.x);
    }
  }
  return {x, logarithmic, 0.04};
}

/// For the panels that share theirs, or for one that stands `alone`.
Axis y_axis_of(const Chart& chart, const Panel* alone) {
  std::vector<const Series*> all;
  for (const Panel& panel : chart.panels) {
    for (const Series& series : panel.series) {
      if (series.sets_range && (alone == nullptr ? panel.shares_axis : &panel == alone))
        all.push_back(&series);
    }
  }
  const bool logarithmic = std::ranges::any_of(all, [](const Series* series) {
    return series->measured && std::ranges::any_of(series->samples, [](const Sample& s) {
             return is_plottable(s.y) && s.y != 0;
           });
  });
  Extent y;
  for (const Series* series : all) {
    for (const Sample& s : series->samples) {
      const double size = logarithmic && series->measured ? std::abs(s.y) : s.y;
      // An interval that nearly reaches zero would stretch a log axis without end.
      for (const double value : {size, s.high > size ? s.high : size, s.low > size / 10 ? s.low : size}) {
        if (is_plottable(s.y) && (!logarithmic || value > 0)) y.add(value);
      }
    }
  }
  return {y, logarithmic, 0.06};
}

/// A sample in pixels.
struct Mark {
  double x, y, low, high;
  bool joined;  ///< to the previous mark
  bool negative, zero;
};

/// Lines keep at most one vertex to two pixels, which bounds the size of a figure.
std::vector<Mark> marks_of(const Series& series, const Axes& axes, const Box& box) {
  const bool thin = series.samples.size() > most_markers;
  const auto height_of = [&](double value) {
    return is_plottable(value) ? box.y(axes.y.position(value)) : kNoValue;
  };
  std::vector<Mark> marks;
  bool joined = false;
  for (const Sample& s : series.samples) {
    const bool negative = axes.y.logarithmic() && s.y < 0, zero = axes.y.logarithmic() && s.y == 0;
    if (!is_plottable(s.x) || !is_plottable(s.y) || (axes.x.logarithmic() && s.x <= 0) ||
        ((negative || zero) && !series.measured)) {
      joined = false;
      continue;
    }
    const double x = box.x(axes.x.position(s.x)), sign = negative ? -1 : 1;
    if (thin && !marks.empty() && x - marks.back().x < 2 && &s != &series.samples.back()) continue;
    marks.push_back({x, zero ? box.bottom() - 4 : height_of(sign * s.y), height_of(sign * s.low),
                     height_of(sign * s.high), joined && !negative && !zero, negative, zero});
    joined = !negative && !zero;
  }
  return marks;
}

void draw_intervals(Canvas& canvas, const std::vector<Mark>& marks, const Style& style, bool as_bars) {
  const auto has_interval = [](const Mark& m) {
    return !m.zero && !std::isnan(m.low) && !std::isnan(m.high);
  };
  std::string band, bars;
  for (std::size_t first = 0, end = 1; first < marks.size(); first = end++) {
    if (!has_interval(marks[first])) continue;
    while (!as_bars && end < marks.size() && marks[end].joined && has_interval(marks[end])) ++end;
    if (end == first + 1) {
      extend_path(bars, 'M', marks[first].x, marks[first].low);
      extend_path(bars, 'L', marks[first].x, marks[first].high);
      continue;
    }
    for (std::size_t i = first; i < end; ++i)
      extend_path(band, i == first ? 'M' : 'L', marks[i].x, marks[i].high);
    for (std::size_t i = end; i-- > first;) extend_path(band, 'L', marks[i].x, marks[i].low);
    band += 'z';
  }
  if (!band.empty())
    canvas.raw(formatted(R"(<path fill="{}" fill-opacity=".22" d="{}"/>)", style.colour, band));
  canvas.stroke(bars, {style.colour, 1});
}

/// Entries that share a label but not a colour are shown in grey.
void add_to_legend(std::vector<LegendEntry>& legend, const std::string& label, const Style& style) {
  const auto found = std::ranges::find(legend, label, &LegendEntry::label);
  if (found == legend.end()) {
    legend.push_back({label, style});
  } else if (found->style.colour != style.colour) {
    found->style.colour = grey;
  }
}

void draw_series(Canvas& canvas, const Series& series, const std::vector<Mark>& marks, double radius,
                 std::vector<LegendEntry>& legend) {
  const Style& style = series.style;
  const std::size_t marker_stride = marks.size() <= most_markers ? 1 : marks.size() / 12;
  std::string line, filled, negatives, zeros;
  for (std::size_t i = 0; i < marks.size(); ++i) {
    const Mark& m = marks[i];
    const bool alone = !m.joined && (i + 1 == marks.size() || !marks[i + 1].joined);
    if (alone && style.marker == Marker::none) {
      line += move_to(m.x - 9, m.y) + "h18";  // A line of one vertex would be invisible.
    } else if (!alone) {
      extend_path(line, m.joined ? 'L' : 'M', m.x, m.y);
    }
    if (m.zero) {
      add_marker(zeros, Marker::wedge, m.x, m.y, radius);
    } else if (m.negative) {
      add_marker(negatives, Marker::circle, m.x, m.y, radius);
    } else if (alone || style.width == 0 || i % marker_stride == marker_stride / 2) {
      add_marker(filled, style.marker, m.x, m.y, radius);
    }
  }
  const Style outline{style.colour, 0, "", Marker::circle, true};
  canvas.stroke(line, style);
  canvas.markers(filled, style);
  canvas.markers(negatives + zeros, outline);
  if (!marks.empty()) add_to_legend(legend, series.label, style);
  if (!negatives.empty()) add_to_legend(legend, "negative mean, at its magnitude", outline);
  if (!zeros.empty()) add_to_legend(legend, "exactly zero", {style.colour, 0, "", Marker::wedge, true});
}

/// Draws the grid, the ticks and their labels; returns the height used below the box.
double draw_frame(Canvas& canvas, const Chart& chart, const Axes& axes, const Box& box) {
  std::string grid, ticks;
  for (const Tick& tick : axes.y.ticks(box.height, false)) {
    const double y = box.y(tick.position);
    ticks += move_to(box.left, y) + (tick.text.empty() ? "h-2" : "h-4");
    if (tick.text.empty()) continue;
    extend_path(grid, 'M', box.left, y);
    extend_path(grid, 'L', box.right(), y);
    canvas.tick_label(box.left - 7, y + 4, tick, "end");
  }
  for (const Tick& tick : chart.categories.empty() ? axes.x.ticks(box.width, true) : std::vector<Tick>()) {
    const double x = box.x(tick.position);
    ticks += move_to(x, box.bottom()) + (tick.text.empty() ? "v2" : "v4");
    if (tick.text.empty()) continue;
    extend_path(grid, 'M', x, box.top);
    extend_path(grid, 'L', x, box.bottom());
    if (x + tick.width() / 2 < box.right() + 16) canvas.tick_label(x, box.bottom() + 20, tick, "middle");
  }
  extend_path(ticks, 'M', box.left, box.top);
  extend_path(ticks, 'L', box.left, box.bottom());
  extend_path(ticks, 'L', box.right(), box.bottom());
  canvas.stroke(grid, {"#e8e8e8", 0.8});
  canvas.stroke(ticks, {ink, 0.8});
  return chart.categories.empty() ? 24 : canvas.category_labels(box, chart.categories);
}

void draw_panel(Canvas& canvas, const Chart& chart, const Panel& panel, const Axes& axes, const Box& box,
                std::vector<LegendEntry>& legend) {
  // An inner viewport clips without an id, which would clash between the figures of one page.
  canvas.raw(
      formatted(R"(<svg class="data" x="{0}" y="{1}" width="{2}" height="{3}" viewBox="{0} {1} {2} {3}">)",
                box.left, box.top, box.width, box.height));
  std::vector<std::vector<Mark>> marks;
  for (const Series& series : panel.series) {
    marks.push_back(marks_of(series, axes, box));
    const bool as_bars = series.style.width == 0 || (chart.error_bars && marks.back().size() <= most_markers);
    draw_intervals(canvas, marks.back(), series.style, as_bars);
  }
  for (std::size_t i = 0; i < marks.size(); ++i) {
    draw_series(canvas, panel.series[i], marks[i], chart.panels.size() > 1 ? 2 : 2.8, legend);
  }
  canvas.raw("</svg>\n");
}

}  // namespace

std::string draw_chart(const Chart& chart, std::string_view title) {
  const std::size_t count = chart.panels.size(), columns = count == 4 ? 2 : std::min<std::size_t>(count, 3);
  const double cell = columns == 1 ? 540 : columns == 2 ? 430 : 340;
  const double height = columns == 1 ? 290 : columns == 2 ? 250 : 220;
  std::vector<Axes> axes;
  const Axis shared = y_axis_of(chart, nullptr);
  double margin = 0;
  for (const Panel& panel : chart.panels) {
    axes.push_back({x_axis_of(chart, panel), panel.shares_axis ? shared : y_axis_of(chart, &panel)});
    margin = std::max(margin, std::ceil(widest_label(axes.back().y.ticks(height, false))) + 32);
  }

  Canvas canvas(cell * static_cast<double>(columns));
  std::vector<LegendEntry> legend;
  const double width = cell - margin - 18;
  double top = 0;
  for (std::size_t first = 0; first < count; first += columns) {
    const std::size_t end = std::min(first + columns, count);
    std::vector<std::vector<std::string>> titles;
    std::size_t lines = 0;
    for (std::size_t i = first; i < end; ++i) {
      titles.push_back(wrapped(chart.panels[i].title, tick_font, width, 4));
      lines = std::max(lines, titles.back().size());
    }
    const double box_top = top + 12 + static_cast<double>(lines) * line_height;
    for (std::size_t i = first; i < end; ++i) {
      const double left = static_cast<double>(i - first) * cell;
      const Box box{left + margin, box_top, width, height};
      double y = box_top - 9 - static_cast<double>(titles[i - first].size()) * line_height;
      for (const std::string& line : titles[i - first]) {
        canvas.text(box.x(0.5), y += line_height, line, "middle", tick_font);
      }
      top = box.bottom() + draw_frame(canvas, chart, axes[i], box) + 24;
      canvas.axis_title(box.x(0.5), top - 8, chart.x_title, width, false);
      canvas.axis_title(left + 15, box.y(0.5), chart.y_title, height, true);
      draw_panel(canvas, chart, chart.panels[i], axes[i], box, legend);
    }
  }
  // Measurements first, then what they are compared with.
  std::stable_partition(legend.begin(), legend.end(), [](const LegendEntry& entry) {
    return entry.style.marker <= Marker::wedge && !entry.style.open;
  });
  return canvas.finish(canvas.legend(legend, 16, top + 4) + 8, title);
}

}  // namespace twinsgd::report
