// Reads the sparse `label index:value ...` format of LIBSVM and SVMlight.
#pragma once

#include "data/lines.hpp"
#include "data/raw_data_set.hpp"

namespace twinsgd::data {

/// Judges by the lines ahead, and consumes none.
bool looks_like_libsvm(Lines& lines);

RawDataSet read_libsvm(Lines& lines, const DataOptions& options);

}  // namespace twinsgd::data
