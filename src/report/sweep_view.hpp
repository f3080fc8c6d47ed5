// Which points of a sweep a figure shows, and in what colours. One key varies at a time.
#pragma once

#include <map>

#include "report/canvas.hpp"
#include "report/report_data.hpp"
#include "support/contains.hpp"

namespace twinsgd::report {

class SweepView {
 public:
  static constexpr std::size_t most_series = 6;

  /// Needs only the keys, points and ranking of `run`, which must outlive this.
  explicit SweepView(const ReportData& run);

  /// The keys with several values, in the order in which they would best tell series apart: names before
  /// numbers, few values before many, and tuned keys last.
  const std::vector<std::size_t>& varied() const { return varied_; }
  bool is_tuned(std::size_t key) const { return contains(run_.tuned_keys, run_.keys[key].name); }
  /// Where the other keys are held: at the best point of a comparison, or else in the middle of the sweep.
  const std::vector<std::size_t>& reference() const { return reference_; }

  /// The values of a key, with numbers in rising order; an even spread, if there are more than `most`.
  std::vector<std::size_t> in_order(std::size_t key, std::size_t most = SIZE_MAX) const;
  /// Those that get a series of their own.
  const std::vector<std::size_t>& shown(std::size_t key) const { return shown_[key]; }
  /// A value has the same colour and marker in every figure, and no two keys share a colour.
  Style style(std::size_t key, std::size_t value) const;
  /// That of the point's value of the first varied key.
  Style style(const Point& point) const;

  /// Null if there is no such point.
  const Point* at(const std::vector<std::size_t>& values) const;
  /// The same, but with each tuned key at its best.
  const Point* tuned_at(std::vector<std::size_t> values) const;
  /// The points that differ from `base` in this key alone, and in the tuned keys, unless this is one.
  std::vector<const Point*> line(std::size_t key, const std::vector<std::size_t>& values,
                                 std::vector<std::size_t> base) const;

  /// " With n = 256, schedule.eta at its best.", for the keys that a figure does not vary; or empty.
  std::string held(const std::vector<std::size_t>& free_keys) const;

 private:
  std::vector<std::size_t> untuned(std::vector<std::size_t> values) const;
  void choose_reference();

  const ReportData& run_;
  std::vector<std::size_t> varied_, reference_;
  std::vector<std::vector<std::size_t>> shown_;
  std::map<std::vector<std::size_t>, const Point*> points_, winners_;
};

}  // namespace twinsgd::report
