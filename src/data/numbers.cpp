#include "data/numbers.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>

#include "data/words.hpp"

namespace twinsgd::data {
namespace {

std::optional<double> parse_whole_text(std::string_view text, char mark) {
  double value = 0;
  const char* end = text.data() + text.size();
  const fast_float::parse_options options(fast_float::chars_format::general, mark);
  const auto result = fast_float::from_chars_advanced(text.data(), end, value, options);
  if (result.ec == std::errc::invalid_argument || result.ptr != end || std::isnan(value)) return std::nullopt;
  return value;
}

/// Removes a leading sign, the typographic minus included, and returns it as a factor.
double take_sign(std::string_view& text) {
  if (text.starts_with("\u2212")) {
    text.remove_prefix(3);
    return -1;
  }
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative ? -1 : 1;
}

}  // namespace

std::optional<double> parse_number(std::string_view text, char mark) {
  const double sign = take_sign(text);
  // "1," is a cell with its separator left on, not a number.
  if (text.empty() || text.front() == '-' || text.back() == ',') return std::nullopt;
  if (const auto value = parse_whole_text(text, mark)) return sign * *value;

  // Fortran writes 1.5D+03. Without the sign, 1D3 is more likely a name.
  const std::size_t letter = text.find_first_of("dD");
  if (letter == text.npos || text.find_first_of("+-", letter) != letter + 1) return std::nullopt;
  std::string respelled(text);
  respelled[letter] = 'e';
  if (const auto value = parse_whole_text(respelled, mark)) return sign * *value;
  return std::nullopt;
}

std::optional<double> parse_grouped_number(std::string_view text, char mark) {
  if (const auto value = parse_number(text, mark)) return value;
  const double sign = take_sign(text);
  const std::size_t lead = text.find_first_not_of("0123456789");
  if (lead == 0 || lead > 3 || text.front() == '0') return std::nullopt;
  const char separator = text[lead];
  if (separator != ' ' && separator != '\'' && separator != (mark == '.' ? ',' : '.')) return std::nullopt;

  std::string digits(text.substr(0, lead));
  for (text.remove_prefix(lead); text.starts_with(separator); text.remove_prefix(4)) {
    if (text.size() < 4 || !parse_count(text.substr(1, 3))) return std::nullopt;
    digits += text.substr(1, 3);
  }
  if (!text.empty() && text.front() != mark) return std::nullopt;
  if (const auto value = parse_number(digits.append(text), mark)) return sign * *value;
  return std::nullopt;
}

std::optional<double> parse_truth(std::string_view text) {
  if (text.size() != 4 && text.size() != 5) return std::nullopt;
  const std::string word = fold(text);
  if (word != "true" && word != "false") return std::nullopt;
  return word == "true" ? 1 : 0;
}

std::optional<std::uint64_t> parse_count(std::string_view text) {
  if (text.empty() || !std::all_of(text.begin(), text.end(), is_digit)) return std::nullopt;
  std::uint64_t count = std::numeric_limits<std::uint64_t>::max();
  std::from_chars(text.data(), text.data() + text.size(), count);
  return count;
}

bool is_missing(std::string_view text) {
  constexpr std::string_view kWords[] = {"", "?", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null"};
  return text.size() <= 4 && std::find(std::begin(kWords), std::end(kWords), fold(text)) != std::end(kWords);
}

}  // namespace twinsgd::data
