#include "report/power_law.hpp"

#include <cmath>

#include "theory/interval.hpp"

namespace twinsgd::report {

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

}  // namespace twinsgd::report
