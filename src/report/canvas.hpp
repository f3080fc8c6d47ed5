// Draws the parts that all figures share, as SVG that needs no style sheet, script or id.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "report/axis.hpp"

namespace twinsgd::report {

/// Okabe and Ito's colours for measurements, and Paul Tol's for claims. Series also differ in marker or dash.
inline constexpr std::array<std::string_view, 6> palette{"#0072b2", "#d55e00", "#009e73",
                                                         "#cc79a7", "#e69f00", "#56b4e9"};
inline constexpr std::array<std::string_view, 8> claim_colours{"#882255", "#999933", "#332288", "#44aa99",
                                                               "#cc6677", "#117733", "#aa4499", "#665533"};
inline constexpr std::string_view ink = "#111", grey = "#707070";
inline constexpr double label_font = 12, line_height = 16;

enum class Marker : std::uint8_t { circle, square, triangle, diamond, wedge, cross, ring, dash, block, none };

struct Style {
  std::string_view colour = ink;
  double width = 0;  ///< of the line; 0 for none
  std::string_view dashes{};
  Marker marker = Marker::none;
  bool open = false;  ///< whether the marker is an outline
};

/// The colour and marker of the `index`th of several measured series.
Style measured_style(std::size_t index);

struct LegendEntry {
  std::string label;
  Style style;
};

struct Box {
  double left, top, width, height;

  double right() const { return left + width; }
  double bottom() const { return top + height; }
  double x(double position) const { return left + position * width; }
  double y(double position) const { return bottom() - position * height; }
};

/// Adds a command such as 'M' or 'L' to path data.
void extend_path(std::string& path, char command, double x, double y);
/// Path data that starts a line here.
std::string move_to(double x, double y);
void add_marker(std::string& path, Marker marker, double x, double y, double radius);

/// The room that a column of tick labels needs.
double widest_label(const std::vector<Tick>& ticks);

class Canvas {
 public:
  explicit Canvas(double width) : width_(width) {}

  void raw(std::string_view markup) { body_ += markup; }
  void stroke(std::string_view path, const Style& style);
  void markers(std::string_view path, const Style& style);
  /// `anchor` is "start", "middle" or "end". Upright text reads from the bottom up.
  void text(double x, double y, std::string_view content, std::string_view anchor = "middle",
            double font_size = label_font, bool upright = false);
  void tick_label(double x, double y, const Tick& tick, std::string_view anchor);
  /// Centred, and cut to `room` pixels.
  void axis_title(double x, double y, std::string_view title, double room, bool upright);

  /// Labels equal slots along the bottom of `box`; returns the height used.
  double category_labels(const Box& box, const std::vector<std::string>& labels);
  /// Lays entries out in columns from `top` down; returns where they end.
  double legend(const std::vector<LegendEntry>& entries, double left, double top);

  std::string finish(double height, std::string_view title) const;

 private:
  double width_;
  std::string body_;
};

}  // namespace twinsgd::report
