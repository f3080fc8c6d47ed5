// Reads a data set or a matrix from delimited text.
#pragma once

#include "data/draft.hpp"
#include "data/lines.hpp"

namespace twinsgd::data {

Draft read_table_data(Lines& lines, const DataOptions& options);

Array read_table_matrix(Lines& lines);

}  // namespace twinsgd::data
