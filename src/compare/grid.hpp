// What a row of a comparison could gain from other values of its tuned keys.
#pragma once

#include "compare/winners.hpp"

namespace twinsgd {

struct GridReview {
  bool at_edge = false;
  double gain = 0;  ///< How far its mean could yet fall; infinite if the grid cannot tell.
  std::vector<std::string> edge_notes;
  std::vector<std::string> to_add;  ///< Such as "schedule.eta = 0.003 and 0.03".
};

GridReview review_grid(const CompareSpec& spec, const Sweep& sweep, const Winners& winners, const Winner& row,
                       Inputs& inputs);

}  // namespace twinsgd
