// Reads the sparse `label index:value ...` format of LIBSVM and SVMlight.
#pragma once

#include "data/draft.hpp"
#include "data/lines.hpp"

namespace twinsgd::data {

/// Judges by the lines ahead, and consumes none.
bool looks_like_libsvm(Lines& lines);

Draft read_libsvm(Lines& lines, const DataOptions& options);

}  // namespace twinsgd::data
