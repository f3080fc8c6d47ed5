// The ranking that opens the summary of a sweep with [compare].
#include <cmath>

#include "cli/console.hpp"
#include "cli/summary.hpp"
#include "experiment/keys.hpp"
#include "support/format.hpp"

namespace twinsgd::cli {
namespace {

constexpr std::size_t kMostRanked = 24;
constexpr double kBarWidth = 20;

}  // namespace

void print_ranking(const Comparison& comparison, const std::vector<std::string>& keys) {
  const std::vector<const ComparedRow*> ranked = comparison.by_rank();
  const std::size_t shown = std::min(ranked.size(), kMostRanked);
  double longest = 0;
  for (std::size_t i = 0; i < shown; ++i) longest = std::max(longest, std::abs(ranked[i]->value.mean));
  fmt::print("ranking by {} at the last checkpoint, least first{}\n", comparison.metric,
             comparison.tuned_keys.empty()
                 ? ""
                 : formatted(", each at its best {}", fmt::join(comparison.tuned_keys, " and ")));
  std::vector<std::vector<std::string>> table = {{"rank"}};
  table[0].insert(table[0].end(), keys.begin(), keys.end());
  table[0].emplace_back("mean ± standard error");
  const bool has_baseline = std::any_of(
      ranked.begin(), ranked.end(), [](const ComparedRow* row) { return !std::isnan(row->difference.mean); });
  if (has_baseline) table[0].emplace_back("less the baseline, paired");
  std::string words;
  for (std::size_t i = 0; i < shown; ++i) {
    const ComparedRow& row = *ranked[i];
    auto& cells = table.emplace_back(1, row.rank > 0 ? std::to_string(row.rank) : "-");
    std::vector<std::string> setting;
    for (std::size_t key = 0; key < keys.size(); ++key) {
      cells.push_back(abridged(row.swept[key]));
      if (std::count(comparison.tuned_keys.begin(), comparison.tuned_keys.end(), keys[key]) == 0)
        setting.push_back(keys[key] + " = " + cells.back());
    }
    if (setting.empty()) setting.push_back(formatted("point {}", row.point));
    if (!row.note.empty() || i == 0)
      words += formatted("{}{} {}\n", fmt::join(setting, ", "),
                         row.rank == 0   ? " has no result."
                         : !row.resolved ? formatted(" is number {} so far, which is not resolved.", row.rank)
                         : row.rank == 1 ? " is best."
                                         : formatted(" is number {}.", row.rank),
                         row.note);
    if (row.rank == 0) continue;
    cells.push_back(formatted("{:.4e} ± {:.1e}", row.value.mean, row.value.standard_error));
    if (has_baseline)
      cells.push_back(std::isnan(row.difference.mean) ? ""
                                                      : formatted("{:+.3e} ± {:.1e}", row.difference.mean,
                                                                  row.difference.standard_error));
    cells.emplace_back(
        longest > 0 ? std::size_t(std::ceil(kBarWidth * std::abs(row.value.mean) / longest)) : 0, '#');
  }
  print_table(table);
  if (shown < ranked.size()) fmt::print("  ... and {} more, in best.csv\n", ranked.size() - shown);
  fmt::print("\n{}\n", words);
}

}  // namespace twinsgd::cli
