#include "report/heat_map.hpp"

#include <algorithm>

#include "report/canvas.hpp"
#include "report/text.hpp"
#include "support/format.hpp"
#include "twinsgd/results.hpp"

namespace twinsgd::report {
namespace {

constexpr std::size_t shades = 64, diverged_shade = shades, blank_shade = shades + 1;
constexpr std::string_view diverged_colour = "#d4d4d4";

/// Viridis, whose lightness rises steadily: it reads in grey and with any colour vision.
std::string shade_colour(std::size_t shade) {
  if (shade == diverged_shade) return std::string(diverged_colour);
  constexpr std::array<int, 9> stops{0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c,
                                     0x28ae80, 0x5ec962, 0xaddc30, 0xfde725};
  const double at = (static_cast<double>(shade) + 0.5) / shades * (stops.size() - 1);
  const auto stop = static_cast<std::size_t>(at);
  const auto channel = [&](int shift) {
    return std::lround(
        std::lerp(stops[stop] >> shift & 255, stops[stop + 1] >> shift & 255, at - std::floor(at)));
  };
  return formatted("#{:02x}{:02x}{:02x}", channel(16), channel(8), channel(0));
}

struct ColourScale {
  Axis axis;
  double ceiling;  ///< values above it share the last colour; NaN if there are none

  std::size_t shade(double value) const {
    if (std::isinf(value)) return diverged_shade;
    if (!is_plottable(value)) return blank_shade;
    return static_cast<std::size_t>(std::clamp(axis.position(value) * shades, 0.0, shades - 1.0));
  }
};

ColourScale colour_scale(std::vector<double> values) {
  std::erase_if(values, [](double value) { return !is_plottable(value); });
  if (values.empty()) return {Axis({}, false, 0), kNoValue};
  std::ranges::sort(values);
  const double low = values.front(), high = values.back(), most = values[(values.size() - 1) * 9 / 10];
  // A few points on the edge of divergence would otherwise take nearly all the colours.
  const bool capped = most > low && most > 0 && high / most > std::max(1e3, low > 0 ? most / low : 0);
  const double top = capped ? *std::prev(std::ranges::upper_bound(values, 100 * most)) : high;
  return {Axis({low, top}, low > 0, 0), capped ? top : kNoValue};
}

/// One path for each colour, with runs of cells joined: a tenth of the size of a rectangle for each cell.
void draw_cells(Canvas& canvas, const HeatMap& map, const ColourScale& scale, const Box& box) {
  const std::size_t columns = map.columns.size(), rows = map.rows.size();
  std::vector<std::string> paths(blank_shade + 1);
  for (std::size_t row = 0; row < rows; ++row) {
    const double* values = &map.values[row * columns];
    for (std::size_t first = 0, end = 1; first < columns; first = end++) {
      const std::size_t shade = scale.shade(values[first]);
      while (end < columns && scale.shade(values[end]) == shade) ++end;
      paths[shade] += formatted("M{0} {1}h{2}v1h-{2}z", first, rows - 1 - row, end - first);
    }
  }
  canvas.raw(formatted(R"(<svg class="data cells" x="{}" y="{}" width="{}" height="{}" viewBox="0 0 {} {}" )"
                       R"(preserveAspectRatio="none" shape-rendering="crispEdges">)",
                       box.left, box.top, box.width, box.height, columns, rows));
  for (std::size_t shade = 0; shade < blank_shade; ++shade) {
    if (paths[shade].empty()) continue;
    canvas.raw(formatted("<path fill=\"{}\" d=\"{}\"/>\n", shade_colour(shade), paths[shade]));
  }
  canvas.raw("</svg>\n");
}

void write_cell_values(Canvas& canvas, const HeatMap& map, const ColourScale& scale, const Box& box) {
  const std::size_t columns = map.columns.size();
  const double width = box.width / static_cast<double>(columns);
  const double height = box.height / static_cast<double>(map.rows.size());
  if (width < 58 || height < 20) return;
  for (std::size_t i = 0; i < map.values.size(); ++i) {
    const std::size_t shade = scale.shade(map.values[i]), row = i / columns;
    if (shade == blank_shade) continue;
    canvas.raw(shade < shades / 2 ? R"(<g fill="#fff">)" : "<g>");
    canvas.text(box.left + (static_cast<double>(i % columns) + 0.5) * width,
                box.bottom() - (static_cast<double>(row) + 0.5) * height + 3.5,
                shade == diverged_shade ? "diverged" : formatted("{:.3g}", map.values[i]), "middle", 10);
    canvas.raw("</g>");
  }
}

void draw_colour_bar(Canvas& canvas, const std::vector<Tick>& ticks, const Box& bar) {
  for (std::size_t shade = 0; shade < shades; ++shade) {
    // Each shade runs to the top, under the later ones, so that no seams show.
    canvas.raw(formatted(R"(<rect x="{}" y="{}" width="{}" height="{:.1f}" fill="{}"/>)", bar.left, bar.top,
                         bar.width, bar.height * static_cast<double>(shades - shade) / shades,
                         shade_colour(shade)));
  }
  std::string marks;
  for (const Tick& tick : ticks) {
    marks += move_to(bar.right(), bar.y(tick.position)) + (tick.text.empty() ? "h2" : "h4");
    canvas.tick_label(bar.right() + 7, bar.y(tick.position) + 4, tick, "start");
  }
  canvas.stroke(marks, {ink, 0.8});
}

}  // namespace

std::string draw_heat_map(const HeatMap& map, std::string_view title) {
  constexpr double width = 540, height = 300;
  const ColourScale scale = colour_scale(map.values);
  const std::vector<Tick> ticks = scale.axis.ticks(height, false);
  Canvas canvas(width);

  const double slot = height / static_cast<double>(map.rows.size());
  const auto stride = static_cast<std::size_t>(std::ceil(22 / slot));
  std::vector<std::pair<double, std::string>> row_labels;
  double widest = 0;
  for (std::size_t row = stride / 2; row < map.rows.size(); row += stride) {
    for (const std::string& label : wrapped(map.rows[row], tick_font, 125, 1)) {
      row_labels.emplace_back((static_cast<double>(row) + 0.5) * slot, label);
      widest = std::max(widest, text_width(label, tick_font));
    }
  }
  const double left = std::ceil(widest) + 32, right = width - std::ceil(widest_label(ticks)) - 62;
  const Box box{left, 16, right - left, height};
  std::string frame = formatted("M{} {}H{}V{}H{}z", box.left, box.top, box.right(), box.bottom(), box.left);
  for (const auto& [rise, label] : row_labels) {
    canvas.text(box.left - 7, box.bottom() - rise + 4, label, "end", tick_font);
    frame += move_to(box.left, box.bottom() - rise) + "h-4";
  }
  draw_cells(canvas, map, scale, box);
  write_cell_values(canvas, map, scale, box);
  canvas.stroke(frame, {ink, 0.8});
  draw_colour_bar(canvas, ticks, {box.right() + 14, box.top, 14, height});

  const double bottom = box.bottom() + canvas.category_labels(box, map.columns) + 26;
  canvas.axis_title(box.x(0.5), bottom - 8, map.x_title, box.width, false);
  canvas.axis_title(15, box.y(0.5), map.y_title, height, true);
  canvas.axis_title(width - 9, box.y(0.5), map.value_title, height, true);

  const auto has_shade = [&](std::size_t shade) {
    return std::ranges::any_of(map.values, [&](double v) { return scale.shade(v) == shade; });
  };
  const std::string brightest = shade_colour(shades - 1);
  std::vector<LegendEntry> legend;
  if (!std::isnan(scale.ceiling)) {
    legend.push_back({number(scale.ceiling, 3) + " or more", {brightest, 0, "", Marker::block}});
  }
  if (has_shade(diverged_shade)) legend.push_back({"diverged", {diverged_colour, 0, "", Marker::block}});
  if (has_shade(blank_shade)) legend.push_back({"no value", {grey, 0, "", Marker::block, true}});
  return canvas.finish(canvas.legend(legend, 16, bottom) + 6, title);
}

}  // namespace twinsgd::report
