// Reads real matrices in the Matrix Market format: coordinate or array, general or symmetric.
#pragma once

#include "data/lines.hpp"
#include "twinsgd/array.hpp"

namespace twinsgd::data {

/// Judges by the lines ahead, and consumes none.
bool looks_like_matrix_market(Lines& lines);

Array read_matrix_market(Lines& lines);

}  // namespace twinsgd::data
