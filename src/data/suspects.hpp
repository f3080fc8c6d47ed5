// Warns of columns that may not play the part that they were given.
#pragma once

#include "data/raw_data_set.hpp"

namespace twinsgd::data {

/// Of a feature that looks like an index or an id.
void warn_of_identifiers(RawDataSet& raw);

/// Of a label that was taken by its place, where another column is as likely.
void warn_of_guessed_label(RawDataSet& raw, const DataOptions& options);

}  // namespace twinsgd::data
