// The step size of each update. src/schedules has the kinds that an experiment can name.
#pragma once

#include <algorithm>
#include <memory>
#include <numeric>
#include <vector>

#include "kernels/core/expect.hpp"
#include "kernels/core/lane.hpp"

namespace twinsgd {

/// A schedule as kernels see it: a run of equal steps, and then either c / (k + 1) or a list.
struct StepSizes {
  double first = 0;
  u64 flat_until = 0;  ///< Updates before this one take the first step.
  double c = 0;
  const double* listed = nullptr;

  template <class Real = double>
  TWINSGD_HD Real at(u64 k) const {
    if (k < flat_until) return Real(first);
    return listed != nullptr ? Real(listed[k]) : Real(c) / Real(k + 1);
  }
};

class Schedule {
 public:
  static Schedule constant(double eta) { return harmonic(eta, HUGE_VAL); }

  /// min(eta, c / (k + 1))
  static Schedule harmonic(double eta, double c) {
    Schedule schedule;
    schedule.sizes_ = {eta, c / eta < 0x1p63 ? u64(c / eta) : u64(1) << 63, c, nullptr};
    schedule.largest_ = std::min(eta, c);
    return schedule;
  }

  /// One step for each update.
  static Schedule listed(std::vector<double> steps) {
    TWINSGD_EXPECT(!steps.empty());
    Schedule schedule;
    schedule.largest_ = *std::max_element(steps.begin(), steps.end());
    std::vector<double> totals = {0};
    for (std::size_t k = 0; k + kSpan <= steps.size(); k += kSpan)
      totals.push_back(std::accumulate(&steps[k], &steps[k] + kSpan, totals.back()));
    schedule.totals_ = std::make_shared<const std::vector<double>>(std::move(totals));
    schedule.list_ = std::make_shared<const std::vector<double>>(std::move(steps));
    const std::vector<double>& list = *schedule.list_;
    schedule.sizes_ = {list[0], 0, 0, list.data()};
    schedule.sizes_.flat_until = schedule.constant_until(0, list.size());
    return schedule;
  }

  double at(u64 k) const { return sizes_.at(k); }
  double largest() const { return largest_; }

  /// The first update after k that takes another step than k does, or `end` if that comes first.
  u64 constant_until(u64 k, u64 end) const {
    TWINSGD_EXPECT(k < end && (!list_ || end <= list_->size()));
    if (k < sizes_.flat_until) return std::min(sizes_.flat_until, end);
    u64 next = k + 1;
    while (list_ && next < end && (*list_)[next] == (*list_)[k]) ++next;
    return next;
  }
  bool constant_on(u64 first, u64 end) const { return constant_until(first, end) == end; }

  // The next two are rough, and serve only choices that cannot bias a result.

  /// The sum of the steps of updates [first, end).
  double total(u64 first, u64 end) const { return total_before(end) - total_before(first); }
  /// A typical step of the updates that lead up to t. A list may end at 0, so it gives a mean.
  double recent(u64 t) const {
    const u64 half = t / 2;
    const double step = list_ ? total(half, t) / double(t - half) : at(t - 1);
    return step > 0 ? step : largest_;
  }

  /// Its `listed` points into list(), which is empty unless the schedule is one.
  const StepSizes& sizes() const { return sizes_; }
  const std::vector<double>& list() const {
    static const std::vector<double> none;
    return list_ ? *list_ : none;
  }

 private:
  static constexpr u64 kSpan = 256;
  /// exp(-Euler's constant), with which log(1 + t / it) is near 1 + 1/2 + ... + 1/t for every t from 0.
  static constexpr double kHarmonicShift = 0.5615;

  double total_before(u64 t) const {
    if (list_)
      return std::accumulate(list_->data() + t / kSpan * kSpan, list_->data() + t, (*totals_)[t / kSpan]);
    if (t <= sizes_.flat_until) return sizes_.first * double(t);
    const auto flat = double(sizes_.flat_until);
    return sizes_.first * flat + sizes_.c * std::log((double(t) + kHarmonicShift) / (flat + kHarmonicShift));
  }

  StepSizes sizes_;
  double largest_ = 0;
  std::shared_ptr<const std::vector<double>> list_;
  std::shared_ptr<const std::vector<double>> totals_;  ///< Of the list, before each multiple of kSpan.
};

}  // namespace twinsgd
