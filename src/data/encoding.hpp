// Turns text into UTF-8. libmagic names its encoding, and iconv converts it.
#pragma once

#include "data/input.hpp"

namespace twinsgd::data {

/// A byte order mark stays, as UTF-8. Bytes that cannot be converted end the text, with a NUL.
Input as_utf8(Input input);

}  // namespace twinsgd::data
