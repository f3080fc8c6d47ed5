#include "report/axis.hpp"

#include <algorithm>

#include "report/text.hpp"
#include "support/format.hpp"

namespace twinsgd::report {
namespace {

std::string with_minus_sign(const std::string& text) {
  return text.starts_with('-') ? "−" + text.substr(1) : text;
}

int decade_of(double value) { return static_cast<int>(std::floor(std::log10(value) + 1e-12)); }

/// Labels `value`, a multiple of `step`, in units of 10^power.
Tick labelled_tick(double position, double value, double step, int power) {
  if (value == 0) return {position, "0", ""};
  const int decimals = std::max(0, power - decade_of(step));
  const std::string digits = with_minus_sign(formatted("{:.{}f}", value / std::pow(10.0, power), decimals));
  if (power == 0) return {position, digits, ""};
  return {position, digits == "1" ? "10" : digits + "×10", with_minus_sign(std::to_string(power))};
}

std::size_t label_count(const std::vector<Tick>& ticks) {
  return std::ranges::count_if(ticks, [](const Tick& tick) { return !tick.text.empty(); });
}

bool labels_fit(const std::vector<Tick>& ticks, double pixels, bool horizontal) {
  const Tick* previous = nullptr;
  for (const Tick& tick : ticks) {
    if (tick.text.empty()) continue;
    if (previous != nullptr) {
      const double needed = horizontal ? (tick.width() + previous->width()) / 2 + 12 : 24;
      if ((tick.position - previous->position) * pixels < needed) return false;
    }
    previous = &tick;
  }
  return true;
}

bool is_on_axis(double position) { return position > -1e-9 && position < 1 + 1e-9; }

}  // namespace

bool is_plottable(double value) {
  return value == 0 || (std::abs(value) > 1e-250 && std::abs(value) < 1e250);
}

void Extent::add(double value) {
  if (!is_plottable(value)) return;
  low = std::min(low, value);
  high = std::max(high, value);
}

double Tick::width() const { return text_width(text, tick_font) + text_width(exponent, 0.75 * tick_font); }

Axis::Axis(Extent extent, bool logarithmic, double margin) : logarithmic_(logarithmic) {
  if (extent.empty()) extent.add(1);
  low_ = logarithmic ? std::log10(extent.low) : extent.low;
  high_ = logarithmic ? std::log10(extent.high) : extent.high;
  double spare = margin * (high_ - low_);
  if (extent.high - extent.low <= 1e-9 * std::abs(extent.high)) {
    spare = logarithmic ? 0.35 : high_ == 0 ? 1 : std::abs(high_) / 2;
  }
  low_ -= spare;
  high_ += spare;
}

double Axis::position(double value) const {
  if (logarithmic_ && value <= 0) return -0.05;
  return std::clamp(((logarithmic_ ? std::log10(value) : value) - low_) / (high_ - low_), -20.0, 20.0);
}

std::vector<Tick> Axis::ticks(double pixels, bool horizontal) const {
  std::vector<Tick> found;
  if (logarithmic_) {
    if (label_count(decade_ticks(1)) < 3) {
      found = one_two_five_ticks();
      if (label_count(found) >= 3 && labels_fit(found, pixels, horizontal)) return found;
    }
    for (const int stride : {1, 2, 3, 5, 10, 20, 50, 100, 200}) {
      found = decade_ticks(stride);
      if (label_count(found) >= 2 && labels_fit(found, pixels, horizontal)) return found;
    }
  }
  for (int most = 8; most >= 1; --most) {
    found = even_ticks(most);
    if (labels_fit(found, pixels, horizontal)) break;
  }
  return found;
}

std::vector<Tick> Axis::decade_ticks(int stride) const {
  std::vector<Tick> found;
  const bool dense = stride == 1 && high_ - low_ < 7;
  for (int power = static_cast<int>(std::floor(low_)); power <= high_; ++power) {
    for (int digit = 1; digit < (dense ? 10 : 2); ++digit) {
      const double at = position(digit * std::pow(10.0, power));
      if (!is_on_axis(at)) continue;
      if (digit == 1 && power % stride == 0) {
        found.push_back({at, "10", with_minus_sign(std::to_string(power))});
      } else if (stride <= 5) {
        found.push_back({at, "", ""});
      }
    }
  }
  return found;
}

std::vector<Tick> Axis::one_two_five_ticks() const {
  std::vector<Tick> found;
  const bool plain = low_ > -3.3 && high_ < 5;
  for (int power = static_cast<int>(std::floor(low_)); power <= high_; ++power) {
    const double unit = std::pow(10.0, power);
    for (int digit = 1; digit < 10; ++digit) {
      const double at = position(digit * unit);
      if (!is_on_axis(at)) continue;
      const bool major = digit == 1 || digit == 2 || digit == 5;
      found.push_back(major ? labelled_tick(at, digit * unit, unit, plain ? 0 : power) : Tick{at, "", ""});
    }
  }
  return found;
}

std::vector<Tick> Axis::even_ticks(int most) const {
  const double low = logarithmic_ ? std::pow(10.0, low_) : low_;
  const double high = logarithmic_ ? std::pow(10.0, high_) : high_;
  const double least_step = (high - low) / most, unit = std::pow(10.0, decade_of(least_step));
  const double ratio = least_step / unit;
  const double step = unit * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
  const int decade = decade_of(std::max(std::abs(low), std::abs(high)));
  std::vector<Tick> found;
  for (int i = 0; i <= most; ++i) {
    const double value = (std::ceil(low / step) + i) * step;
    if (!is_on_axis(position(value))) continue;
    found.push_back(labelled_tick(position(value), value, step, decade >= -3 && decade < 5 ? 0 : decade));
  }
  return found;
}

}  // namespace twinsgd::report
