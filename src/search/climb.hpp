// One seeded start of a search: random instances first, and then NLopt from the best of them.
#pragma once

#include <atomic>

#include "search/objective.hpp"
#include "search/search_space.hpp"

namespace twinsgd {

class Climb {
 public:
  using Evaluate = std::function<Trial(const SearchSpace::Place&)>;

  Climb(std::size_t dimensions, u64 seed, u64 number);

  /// What it has found stands even if `evaluate` throws.
  void run(const Evaluate& evaluate);

  /// If it has found nothing, the failure that is most worth reporting.
  const Trial& best() const { return best_; }
  const SearchSpace::Place& best_place() const { return best_place_; }
  u64 trials() const { return trials_; }
  /// The part of its budget that is spent. Any thread may ask.
  double progress() const { return progress_; }

 private:
  double uniform();
  double score_at(const SearchSpace::Place& place);
  void refine(SearchSpace::Place place, double step);

  const std::size_t dimensions_;
  const Stream stream_;
  const Evaluate* evaluate_ = nullptr;
  u64 draws_ = 0, trials_ = 0;
  double seconds_ = 0;
  std::atomic<double> progress_ = 0;
  Trial best_;
  SearchSpace::Place best_place_;
};

}  // namespace twinsgd
