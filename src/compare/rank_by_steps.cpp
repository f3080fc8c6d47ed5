// Ranks a comparison's rows by how soon each reaches a value.
#include <algorithm>
#include "compare/winners.hpp"
#include "support/format.hpp"

namespace twinsgd {

void rank_by_steps(const std::vector<Winner>& winners, const std::vector<GridReview>& grids,
                   Comparison& comparison) {
  std::vector<ComparedRow>& rows = comparison.rows;
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!std::isnan(rows[i].value.mean)) order.push_back(i);
    rows[i].resolved = !std::isnan(rows[i].value.mean) && !winners[i].doubted;
  }
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return winners[i].merit(); });
  for (std::size_t place = 0; place < order.size(); ++place) {
    const Winner& winner = winners[order[place]];
    ComparedRow& row = rows[order[place]];
    row.rank = place + 1;
    row.note = std::isnan(row.steps)
                   ? formatted("It does not reach {:g}; raise steps.", comparison.reach)
                   : formatted("It reaches {:g} by t = {:.0f}.", comparison.reach, row.steps);
    for (std::size_t later = place + 1; later < order.size(); ++later) {
      const Winner& other = winners[order[later]];
      const bool apart =
          !winner.doubted && !other.doubted && winner.surely_by <= other.not_by - grids[order[later]].gain;
      if (!apart) row.resolved = rows[order[later]].resolved = false;
      if (!apart && later == place + 1 && !std::isnan(row.steps))
        row.note += " These checkpoints and this grid cannot tell it apart from the next.";
    }
  }
}

}  // namespace twinsgd
