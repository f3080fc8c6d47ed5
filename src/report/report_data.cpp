#include "report/report_data.hpp"

#include <algorithm>

#include "report/text.hpp"
#include "support/contains.hpp"

namespace twinsgd::report {

double Point::quantity(double Facts::*member) const {
  for (std::size_t q = 0; q < quantities.size(); ++q) {
    if (quantities[q].member == member) return geometry[q];
  }
  return no_value;
}

Estimate Point::final_estimate(std::size_t metric) const {
  return !ends_early(status) && metric < last.size() ? last[metric] : Estimate{};
}

std::string ReportData::settings(const Point& point, const std::vector<std::size_t>& omitted) const {
  std::string text;
  for (std::size_t k = 0; k < keys.size(); ++k) {
    if (contains(omitted, k)) continue;
    append_item(text, keys[k].name + " = " + keys[k].labels[point.values[k]]);
  }
  return text;
}

std::vector<std::size_t> spread(std::size_t count, std::size_t most) {
  std::vector<std::size_t> indices(std::min(count, most));
  for (std::size_t i = 1; i < indices.size(); ++i) {
    indices[i] = (i * (count - 1) + (indices.size() - 1) / 2) / (indices.size() - 1);
  }
  return indices;
}

}  // namespace twinsgd::report
