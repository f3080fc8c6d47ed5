// What is asked of single pairs, beyond the means.
#pragma once

#include "document/field.hpp"
#include "kernels/core/metrics.hpp"

namespace twinsgd {

struct PairSpec {
  std::vector<double> levels;  ///< Of `quantiles`, in rising order.
  bool influence = false;
  std::uint64_t kept = 0;  ///< `keep_pairs`

  bool any() const { return !levels.empty() || influence || kept > 0; }
};

PairSpec read_pair_spec(const Field& root, bool has_pool, const std::vector<Metric>& metrics);

}  // namespace twinsgd
