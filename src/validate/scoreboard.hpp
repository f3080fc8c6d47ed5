// Reduces all the rows of a claim's form to one verdict, and the place where it is tightest.
#pragma once

#include <cmath>

#include "twinsgd/twinsgd.hpp"

namespace twinsgd {

class Scoreboard {
 public:
  /// `settings` describe the point in the note of a claim that is tightest there.
  void add(const PointResult& point, const std::string& place, const std::string& settings);
  /// The printed form, then any corrected one.
  std::vector<Score> scores_of(const std::string& claim) const;

 private:
  void add_row(const Judgement& row, double error, const std::string& place, const std::string& settings);

  struct Entry {
    Score score;
    std::size_t verdicts[4] = {};
    double badness = -HUGE_VAL;
    std::string first_violation, first_reason, settings;
    /// The largest ratio above 1 among rows where a hypothesis fails.
    double ratio_outside = 1;
    std::string outside;
  };
  std::vector<Entry> entries_;
};

std::string scoreboard_csv(const std::vector<Score>& scores);

}  // namespace twinsgd
