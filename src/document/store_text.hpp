// Builds the text of a store's key. A setting at its first release's default is left out, so that adding a
// setting leaves old keys as they were.
#pragma once

#include <string>
#include <vector>

#include "support/format.hpp"
#include "support/hash.hpp"

namespace twinsgd {

/// " name=value", or nothing if the value is the usual one.
inline std::string setting_text(const char* name, double value, double usual) {
  return value == usual ? "" : formatted(" {}={}", name, value);
}

/// The same with the values' hash, or nothing if there are none.
inline std::string setting_text(const char* name, const std::vector<double>& values) {
  return values.empty() ? "" : formatted(" {}={}", name, hash_of(bytes_of(values)));
}

}  // namespace twinsgd
