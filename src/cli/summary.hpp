// The readable account of a run that goes to stdout.
#pragma once

#include <array>
#include <map>

#include "twinsgd/twinsgd.hpp"

namespace twinsgd::cli {

class Summary {
 public:
  void add(const PointResult& point);
  /// Prints the results, then the warnings. Returns the exit code.
  int print(const RunSummary& run) const;

 private:
  static constexpr std::size_t kMostShown = 24;

  struct ClaimCount {
    std::array<std::size_t, 4> verdicts{};
    std::string first_reason;
    /// Of a conjecture: the row that comes nearest to breaking it, and that row's point.
    std::optional<Judgement> tightest;
    PointResult point;
  };

  void print_sweep(const std::vector<std::string>& keys) const;
  void print_claims() const;
  void print_conjectures(const std::vector<std::string>& keys) const;

  std::vector<PointResult> shown_;
  std::size_t points_ = 0;
  std::array<std::size_t, 5> statuses_{};
  std::map<std::array<std::string, 3>, ClaimCount> claims_;
};

/// The model, its constants, and what was read.
void print_facts(const Facts& facts);
/// "point 3 (n = 256, schedule.eta = 0.1)"
std::string point_title(const PointResult& point, const std::vector<std::string>& keys);

}  // namespace twinsgd::cli
