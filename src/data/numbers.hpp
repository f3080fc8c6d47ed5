// Reads numbers as programs and spreadsheets write them, whatever the locale.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace twinsgd::data {

/// A number with the decimal mark `mark` and no thousands separators. It may be infinite, but not NaN.
std::optional<double> parse_number(std::string_view text, char mark = '.');

/// As parse_number, but also with thousands set off by spaces, apostrophes or the other mark.
std::optional<double> parse_grouped_number(std::string_view text, char mark);

/// 1 for "true" and 0 for "false", in any letter case.
std::optional<double> parse_truth(std::string_view text);

inline std::optional<double> parse_number_or_truth(std::string_view text) {
  const auto number = parse_number(text);
  return number ? number : parse_truth(text);
}

/// Digits alone. A count too large to hold comes back as the largest, which every limit refuses.
std::optional<std::uint64_t> parse_count(std::string_view text);

/// Empty, or one of the usual words for a missing value.
bool is_missing(std::string_view text);

}  // namespace twinsgd::data
