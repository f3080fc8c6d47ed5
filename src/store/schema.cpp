#include "store/schema.hpp"

#include <charconv>
#include <cmath>

namespace twinsgd {

const char* name_of(Status status) { return kStatusNames[int(status)]; }
const char* name_of(Verdict verdict) { return kVerdictNames[int(verdict)]; }
const char* name_of(Side side) { return kSideNames[int(side)]; }

bool reads_as_formula(std::string_view text) {
  const std::size_t start = text.find_first_not_of(' ');
  if (start == std::string_view::npos ||
      std::string_view("=+-@\t\r").find(text[start]) == std::string_view::npos)
    return false;
  double number = 0;
  return std::from_chars(text.data(), text.data() + text.size(), number).ptr != text.data() + text.size() ||
         !std::isfinite(number);
}

}  // namespace twinsgd
