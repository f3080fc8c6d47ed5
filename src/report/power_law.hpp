// Fits a line to means on logarithmic axes.
#pragma once

#include <optional>

#include "report/chart.hpp"

namespace twinsgd::report {

struct PowerLaw {
  double slope, half_width;  ///< Of a 95% interval.
  std::vector<Sample> ends;
};

/// Nothing unless there are three positive means or more, and a line passes near them all. Leaving out means
/// that are not positive would bias the slope, so then there is no fit either.
std::optional<PowerLaw> fit_power_law(std::vector<Sample> samples);

}  // namespace twinsgd::report
