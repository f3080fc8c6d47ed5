// Hands a stream of bytes to the reader of the format that it holds.
#pragma once

#include <cstddef>
#include <string>

#include "data/data.hpp"
#include "data/input.hpp"

namespace twinsgd::data {

DataSet data_set_from(Input input, const DataOptions& options);
MatrixFile matrix_from(Input input);
std::string text_from(Input input, std::size_t max_bytes);

}  // namespace twinsgd::data
