#include "document/store_text.hpp"

#include "support/format.hpp"
#include "support/hash.hpp"

namespace twinsgd {

std::string setting_text(const char* name, double value, double usual) {
  return value == usual ? "" : formatted(" {}={}", name, value);
}

std::string setting_text(const char* name, const std::vector<double>& values) {
  return values.empty() ? "" : formatted(" {}={}", name, hash_of(bytes_of(values)));
}

}  // namespace twinsgd
