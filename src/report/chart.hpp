// Draws series with error bands, in one panel or a grid of panels with a common legend.
#pragma once

#include "report/canvas.hpp"
#include "twinsgd/results.hpp"

namespace twinsgd::report {

/// A `y` of `kNoValue` breaks the line.
struct Sample {
  double x, y, low = kNoValue, high = kNoValue;
};

struct Series {
  std::string label;  ///< series with one label share a legend entry
  Style style;
  std::vector<Sample> samples;  ///< in order of x
  bool measured = false;        ///< zero and negative values are then marked on a log axis, not dropped
  bool sets_range = true;       ///< false lets it run off the panel
};

struct Panel {
  std::string title;
  std::vector<Series> series;
  bool shares_axis = true;  ///< false for one that would flatten the others
};

/// The y axis is logarithmic, unless all measurements are zero.
struct Chart {
  std::string x_title, y_title;
  std::vector<Panel> panels;
  bool log_x = true;
  bool error_bars = false;                ///< in place of bands, where there are few samples
  std::vector<std::string> categories{};  ///< if any, x is an index into them
};

std::string draw_chart(const Chart& chart, std::string_view title);

}  // namespace twinsgd::report
