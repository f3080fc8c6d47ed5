// Keeps the best point of a sweep for each setting of the keys that are not tuned.
#pragma once

#include <map>
#include <tuple>

#include "experiment/compare_spec.hpp"
#include "twinsgd/results.hpp"

namespace twinsgd {

struct Winner {
  std::size_t point = 0;  ///< If none of its rivals has a result either, the first of them.
  double mean = kNoValue;
  u64 replicates = 0;
  bool doubted = false;  ///< Whether points.csv gives it a reason.

  // With `reach`: the first checkpoint at or below it, and the mean there.
  double steps = HUGE_VAL, mean_at_steps = 0;
  /// By the intervals, it is still above at the first, and has reached it by the second.
  double not_by = 0, surely_by = HUGE_VAL;

  bool found() const { return replicates > 0; }
  /// Less is better.
  auto merit() const { return std::tuple(steps, mean_at_steps, mean); }
};

/// What a row could gain from other values of its tuned keys.
struct GridReview {
  bool at_edge = false;
  double gain = 0;  ///< How far its mean could yet fall; infinite if the grid cannot tell.
  std::vector<std::string> edge_notes;
  std::vector<std::string> to_add;  ///< Such as "schedule.eta = 0.003 and 0.03".
};

class Winners {
 public:
  /// Both must outlive this.
  Winners(const CompareSpec& spec, const Sweep& sweep)
      : spec_(spec), sweep_(sweep), means_(sweep.size(), kNoValue) {}

  /// Takes each point once, in order.
  void add(const PointResult& point);

  /// In the sweep's order.
  std::vector<Winner> rows() const;
  /// The best point that has the baseline's values, and the row's for the other keys that are not tuned.
  const Winner& baseline_of(const Winner& row) const { return baselines_.at(family_of(row.point)); }
  GridReview review_grid(const Winner& row, Inputs& inputs) const;
  /// With each row's point, steps and edge, and no mean or rank yet. `grids` gets each one's review.
  Comparison begin_comparison(Inputs& inputs, std::vector<GridReview>& grids) const;

 private:
  using Places = std::vector<std::size_t>;

  /// With 0 for each tuned key.
  Places setting_of(std::size_t point) const;
  /// The same, and also 0 for each key of the baseline.
  Places family_of(std::size_t point) const;

  const CompareSpec& spec_;
  const Sweep& sweep_;
  std::map<Places, Winner> rows_, baselines_;
  std::vector<double>
      means_;  ///< In the sweep's own run; or with `reach`, the steps. NaN if a point has none.
};

/// Gives the ranks and notes of a comparison with `reach`, whose rows have their means.
void rank_by_steps(const std::vector<Winner>& winners, const std::vector<GridReview>& grids,
                   Comparison& comparison);

}  // namespace twinsgd
