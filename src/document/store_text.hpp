// Builds the text of a store's key. A setting at its first release's default is left out, so that adding a
// setting leaves old keys as they were.
#pragma once

#include <string>
#include <vector>

namespace twinsgd {

/// " name=value", or nothing if the value is the usual one.
std::string setting_text(const char* name, double value, double usual);
/// The same with the values' hash, or nothing if there are none.
std::string setting_text(const char* name, const std::vector<double>& values);

}  // namespace twinsgd
