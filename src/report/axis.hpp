// Maps values onto an axis, and chooses ticks whose labels do not collide.
#pragma once

#include <cmath>
#include <string>
#include <vector>

namespace twinsgd::report {

inline constexpr double tick_font = 11;

/// False for an empty cell, and for magnitudes at which an axis's own arithmetic would overflow.
bool is_plottable(double value);

/// The least and the greatest of the plottable values added.
struct Extent {
  double low = HUGE_VAL, high = -HUGE_VAL;

  void add(double value);
  bool empty() const { return low > high; }
};

struct Tick {
  double position = 0;         ///< from 0 to 1
  std::string text, exponent;  ///< "2×10" and "−5"; both empty for a minor tick

  double width() const;
};

class Axis {
 public:
  /// Covers `extent`, with `margin` times its length to spare at each end.
  Axis(Extent extent, bool logarithmic, double margin);

  bool logarithmic() const { return logarithmic_; }
  /// 0 to 1 along the axis, and bounded beyond it. On a log axis, values up to 0 lie below the start.
  double position(double value) const;
  /// The finest round ticks whose labels fit along `pixels`.
  std::vector<Tick> ticks(double pixels, bool horizontal) const;

 private:
  std::vector<Tick> decade_ticks(int stride) const;
  std::vector<Tick> one_two_five_ticks() const;
  std::vector<Tick> even_ticks(int most) const;

  bool logarithmic_;
  double low_, high_;  // logarithms, on a log axis
};

}  // namespace twinsgd::report
