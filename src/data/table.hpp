// Reads a data set or a matrix from delimited text.
#pragma once

#include "data/lines.hpp"
#include "data/raw_data_set.hpp"

namespace twinsgd::data {

RawDataSet read_table_data(Lines& lines, const DataOptions& options);

MatrixFile read_table_matrix(Lines& lines);

}  // namespace twinsgd::data
