// Resolves model.label, model.drop and model.keep against the columns of a table.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/data.hpp"

namespace twinsgd::data {

/// The part that each column plays. Positions count from 0 here, and from 1 in every message.
struct Columns {
  std::vector<std::string> names;  ///< One for each column; empty where it has none.
  std::optional<std::size_t> label;
  std::vector<std::size_t> features;
  std::vector<std::size_t> dropped;
  std::vector<bool> kept;  ///< For each column, whether model.keep confirms it as a feature.

  /// `column 2 ("diagnosis")`
  std::string describe(std::size_t column) const;
  std::string describe_feature(std::size_t j) const { return describe(features[j]); }
};

enum class LabelPlace { kAmongColumns, kApart };

/// The label defaults to the one column that is named as such, or else the last that is not dropped or kept.
/// `ignored` columns, which are in rising order, play no part.
Columns choose_columns(std::string_view source, std::vector<std::string> names, const DataOptions& options,
                       LabelPlace place, const std::vector<std::size_t>& ignored = {});

/// Narrows `table` in place to the columns given, which are in rising order.
void keep_columns(Array& table, const std::vector<std::size_t>& columns);

/// Adds columns of `filler` on the right.
void widen(Array& table, std::size_t columns, double filler);

/// Removes the entries whose `keep` is false. There may be fewer entries than flags.
template <class T>
void keep_entries(std::vector<T>& entries, const std::vector<bool>& keep) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (keep[i]) entries[kept++] = entries[i];
  }
  entries.resize(kept);
}

}  // namespace twinsgd::data
