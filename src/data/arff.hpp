// Reads Weka's ARFF, dense or sparse.
#pragma once

#include "data/lines.hpp"
#include "data/raw_data_set.hpp"

namespace twinsgd::data {

bool looks_like_arff(Lines& lines);
RawDataSet read_arff(Lines& lines, const DataOptions& options);

}  // namespace twinsgd::data
