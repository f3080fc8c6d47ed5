// Draws a grid of values as colours.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace twinsgd::report {

struct HeatMap {
  std::string x_title, y_title, value_title;
  std::vector<std::string> columns, rows;  ///< labels; rows run from the bottom up
  std::vector<double> values;              ///< row by row; NaN for no value, infinity for diverged
};

std::string draw_heat_map(const HeatMap& map, std::string_view title);

}  // namespace twinsgd::report
