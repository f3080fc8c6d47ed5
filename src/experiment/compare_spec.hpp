// The [compare] table, checked against the sweep.
#pragma once

#include <optional>

#include "experiment/sweep.hpp"

namespace twinsgd {

struct CompareSpec {
  Metric metric;
  std::vector<bool> tuned;  ///< For each swept key.
  /// For each swept key, the place of the baseline's value, if it names one. Empty without a baseline.
  std::vector<std::optional<std::size_t>> baseline;
  std::optional<double> reach = {};
};

std::optional<CompareSpec> read_compare(const Sweep& sweep);

}  // namespace twinsgd
