// Runs some problems on the same replicates, for the moments of their differences.
//
// Replicate r of one problem may share any part of its streams with replicate r of another, and shares none
// with any other replicate. So the differences are independent from one replicate to the next.
#pragma once

#include <optional>

#include "engine/backends.hpp"
#include "store/store.hpp"

namespace twinsgd {

struct PairedRun {
  /// Each has one metric and one checkpoint.
  std::vector<std::shared_ptr<const Problem>> problems;
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  u64 replicates = 0;
  std::string key;  ///< In the store.

  /// The moments of each problem, and then of each pair's first less its second. Nothing if it was stopped;
  /// the store then has the work so far.
  std::optional<std::vector<Moments>> run(const OpenBackend& backend, Store& store, const RunOptions& options,
                                          RunSummary& summary) const;
};

}  // namespace twinsgd
