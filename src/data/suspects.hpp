// Refuses columns that may not play the part that they were given, until a key settles it.
#pragma once

#include "data/raw_data_set.hpp"

namespace twinsgd::data {

/// The one candidate whose name leaves no doubt that it is the label.
std::optional<std::size_t> column_named_as_label(const std::vector<std::string>& names,
                                                 const std::vector<std::size_t>& candidates);

/// A feature that looks like an index or an id.
void refuse_identifiers(const RawDataSet& raw);

/// A label that no key names, where another column is as likely.
void refuse_doubtful_label(const RawDataSet& raw, const DataOptions& options);

/// A feature that its source declares to be more than two categories, and that would be read as numbers.
void refuse_numbered_categories(const RawDataSet& raw, std::size_t j, std::size_t categories);

}  // namespace twinsgd::data
