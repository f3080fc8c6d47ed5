// Undoes gzip, bzip2, xz and zstd compression, recognised by content.
#pragma once

#include "data/input.hpp"

namespace twinsgd::data {

/// The plain bytes of every stream in `input`. Archives and foreign binary formats are refused by name.
Input decompress(Input input);

}  // namespace twinsgd::data
