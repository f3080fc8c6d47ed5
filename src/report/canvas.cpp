#include "report/canvas.hpp"

#include <algorithm>
#include <charconv>

#include "report/text.hpp"
#include "support/format.hpp"

namespace twinsgd::report {
namespace {

/// To a tenth of a pixel. Coordinates are most of a report, and integers print several times faster.
void append_pixels(std::string& out, double value) {
  const long tenths = std::lround(std::abs(value) * 10);
  std::array<char, 24> digits{};
  if (value < 0 && tenths != 0) out += '-';
  out.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), tenths / 10).ptr);
  if (tenths % 10 == 0) return;
  out += '.';
  out += static_cast<char>('0' + tenths % 10);
}

std::string pixels(double value) {
  std::string text;
  append_pixels(text, value);
  return text;
}

}  // namespace

Style measured_style(std::size_t index) {
  return {palette[index % palette.size()], 1.9, index < 5 ? "" : "2 2", static_cast<Marker>(index % 5)};
}

void extend_path(std::string& path, char command, double x, double y) {
  path += command;
  append_pixels(path, x);
  path += ' ';
  append_pixels(path, y);
}

std::string move_to(double x, double y) { return 'M' + pixels(x) + ' ' + pixels(y); }

void add_marker(std::string& path, Marker marker, double x, double y, double radius) {
  const auto polygon = [&](std::initializer_list<std::array<double, 2>> corners) {
    for (const auto& corner : corners) {
      extend_path(path, &corner == corners.begin() ? 'M' : 'L', x + corner[0] * radius,
                  y + corner[1] * radius);
    }
    path += 'z';
  };
  switch (marker) {
    case Marker::ring:
      radius *= 2.4;
      [[fallthrough]];
    case Marker::circle:
      extend_path(path, 'M', x - radius, y);
      for (const double chord : {2 * radius, -2 * radius}) {
        extend_path(path, 'a', radius, radius);
        path += " 0 1 0";
        extend_path(path, ' ', chord, 0);
      }
      return;
    case Marker::square:
      return polygon({{-0.9, -0.9}, {0.9, -0.9}, {0.9, 0.9}, {-0.9, 0.9}});
    case Marker::triangle:
      return polygon({{0, -1.3}, {1.15, 0.8}, {-1.15, 0.8}});
    case Marker::diamond:
      return polygon({{0, -1.3}, {1.2, 0}, {0, 1.3}, {-1.2, 0}});
    case Marker::wedge:
      return polygon({{0, 1.3}, {1.15, -0.8}, {-1.15, -0.8}});
    case Marker::cross:
      polygon({{-1.2, -1.2}, {1.2, 1.2}});
      return polygon({{-1.2, 1.2}, {1.2, -1.2}});
    case Marker::dash:
      return polygon({{-2.6, 0}, {2.6, 0}});
    case Marker::block:
      return polygon({{-3, -1.8}, {3, -1.8}, {3, 1.8}, {-3, 1.8}});
    case Marker::none:
      return;
  }
}

double widest_label(const std::vector<Tick>& ticks) {
  double widest = 0;
  for (const Tick& tick : ticks) widest = std::max(widest, tick.width());
  return widest;
}

void Canvas::stroke(std::string_view path, const Style& style) {
  if (path.empty() || style.width == 0) return;
  body_ += formatted(R"(<path fill="none" stroke="{}" stroke-width="{}")", style.colour, pixels(style.width));
  if (!style.dashes.empty()) body_ += formatted(R"( stroke-dasharray="{}")", style.dashes);
  body_.append(" d=\"").append(path).append("\"/>\n");
}

void Canvas::markers(std::string_view path, const Style& style) {
  if (path.empty()) return;
  const std::string_view fill = style.marker == Marker::ring ? "none" : style.open ? "#fff" : style.colour;
  body_ += formatted(R"(<path fill="{}" stroke="{}" d="{}"/>)", fill, style.colour, path);
}

void Canvas::text(double x, double y, std::string_view content, std::string_view anchor, double font_size,
                  bool upright) {
  const std::string place =
      formatted(fmt::runtime(upright ? R"~(transform="translate({} {}) rotate(-90)")~" : R"(x="{}" y="{}")"),
                pixels(x), pixels(y));
  body_ += formatted("<text {} text-anchor=\"{}\" font-size=\"{}\">{}</text>\n", place, anchor,
                     pixels(font_size), escaped(content));
}

void Canvas::tick_label(double x, double y, const Tick& tick, std::string_view anchor) {
  if (tick.text.empty()) return;
  body_ += formatted(R"(<text x="{}" y="{}" text-anchor="{}" font-size="{}">{})", pixels(x), pixels(y),
                     anchor, pixels(tick_font), tick.text);
  if (!tick.exponent.empty()) {
    body_ +=
        formatted(R"(<tspan dy="-4.5" font-size="{}">{}</tspan>)", pixels(0.75 * tick_font), tick.exponent);
  }
  body_ += "</text>\n";
}

void Canvas::axis_title(double x, double y, std::string_view title, double room, bool upright) {
  for (const std::string& line : wrapped(title, label_font, room, 1)) {
    text(x, y, line, "middle", label_font, upright);
  }
}

double Canvas::category_labels(const Box& box, const std::vector<std::string>& labels) {
  const double slot = box.width / static_cast<double>(labels.size());
  double widest = 0;
  for (const std::string& label : labels) widest = std::max(widest, text_width(label, tick_font));
  // Short labels are thinned out and long ones wrapped; only those that do not fit so are turned upright.
  const auto overflows = [&](const std::string& label) {
    return !label.empty() && wrapped(label, tick_font, slot - 6, 3).back().ends_with("…");
  };
  const bool upright = widest > 64 && (slot < 72 || (slot < 150 && std::ranges::any_of(labels, overflows)));
  const double needed = upright ? line_height : std::min(widest + 10, 72.0);
  const auto stride = static_cast<std::size_t>(std::ceil(needed / slot));
  const auto most_lines =
      static_cast<std::size_t>(upright ? std::clamp(slot / line_height - 0.3, 1.0, 3.0) : 3);
  double used = 0;
  for (std::size_t i = stride / 2; i < labels.size(); i += stride) {
    const double x = box.left + (static_cast<double>(i) + 0.5) * slot;
    const double room = upright ? 230 : slot * static_cast<double>(stride) - 6;
    double y = line_height;
    const std::vector<std::string> lines = wrapped(labels[i], tick_font, room, most_lines);
    const double first = x + 4 - line_height * (static_cast<double>(lines.size()) + 1) / 2;
    for (const std::string& line : lines) {
      text(upright ? first + y : x, box.bottom() + (upright ? 8 : y + 1), line, upright ? "end" : "middle",
           tick_font, upright);
      used = std::max(used, upright ? text_width(line, tick_font) + 8 : y + 4);
      y += line_height;
    }
    stroke(move_to(x, box.bottom()) + "v4", {ink, 0.8});
  }
  return used;
}

double Canvas::legend(const std::vector<LegendEntry>& entries, double left, double top) {
  constexpr double key_width = 34, gap = 10;
  const double room = width_ - left - 4;
  // Where each column starts, and where the last ends.
  const auto edges_with = [&](std::size_t rows) {
    std::vector<double> edges{0};
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (i % rows == 0) edges.push_back(0);
      const double end = edges[i / rows] + key_width + text_width(entries[i].label, tick_font) + gap;
      edges.back() = std::max(edges.back(), end);
    }
    return edges;
  };
  std::size_t rows = 1;
  while (rows < entries.size() && edges_with(rows).back() > room + gap) ++rows;
  const std::vector<double> edges = edges_with(rows);

  double y = top, bottom = top;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const double x = left + edges[i / rows];
    if (i % rows == 0) y = top;
    stroke(move_to(x, y + 8) + "h28", entries[i].style);
    std::string mark;
    add_marker(mark, entries[i].style.marker, x + 14, y + 8, 2.8);
    markers(mark, entries[i].style);
    for (const std::string& part : wrapped(entries[i].label, tick_font, width_ - x - key_width - 2, 3)) {
      text(x + key_width, y + 12, part, "start", tick_font);
      y += line_height;
    }
    bottom = std::max(bottom, y);
  }
  return bottom;
}

std::string Canvas::finish(double height, std::string_view title) const {
  return formatted(R"(<svg xmlns="http://www.w3.org/2000/svg" class="twinsgd" width="{0}" height="{1}" )"
                   R"(viewBox="0 0 {0} {1}" role="img" fill="{2}" stroke-linejoin="round" )"
                   R"(font-family="Helvetica, Arial, 'DejaVu Sans', sans-serif"><title>{3}</title>)"
                   "\n<rect width=\"{0}\" height=\"{1}\" fill=\"#fff\"/>\n{4}</svg>\n",
                   pixels(width_), pixels(std::ceil(height)), ink, escaped(title), body_);
}

}  // namespace twinsgd::report
