// fmt::format, compiled once. As a header-only library, fmt adds five seconds to each unit that calls it.
#pragma once

#include <fmt/format.h>

namespace twinsgd {

std::string formatted_from(fmt::string_view pattern, fmt::format_args arguments);

template <class... Args>
std::string formatted(fmt::format_string<Args...> pattern, Args&&... arguments) {
  return formatted_from(pattern, fmt::make_format_args(arguments...));
}

template <class Range>
std::string joined(const Range& items, std::string_view between) {
  std::string text;
  for (std::string_view before; const auto& item : items) {
    text += formatted("{}{}", before, item);
    before = between;
  }
  return text;
}

}  // namespace twinsgd
