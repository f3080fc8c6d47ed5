// Trims, compares and quotes the words of a file, and throws the messages that cite them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/format.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd::data {

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw InputError(formatted(message, std::forward<Args>(args)...));
}

inline bool is_blank(char c) { return c == ' ' || c == '\t'; }
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

inline std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// Removes and returns the first blank-separated word; empty when there is none.
inline std::string_view take_word(std::string_view& text) {
  std::size_t begin = 0;
  while (begin < text.size() && is_blank(text[begin])) ++begin;
  std::size_t end = begin;
  while (end < text.size() && !is_blank(text[end])) ++end;
  const std::string_view word = text.substr(begin, end - begin);
  text.remove_prefix(end);
  return word;
}

/// In Unicode's composed form, so that words that look the same are equal.
std::string composed(std::string_view text);

/// The same, trimmed and in one letter case.
std::string fold(std::string_view text);

/// If it has more than `most` bytes, those and "...".
std::string cut_short(std::string_view text, std::size_t most);

/// In quotes, cut short and without control characters, so that it is safe in a message.
std::string cite(std::string_view text);

/// Two of the words, cited, that differ only in letter case or width, blanks, quotes, dots or hyphens within
/// them.
std::optional<std::string> spelt_alike(const std::vector<std::string>& words);

/// The first few items, with commas between them.
std::string list_some(const std::vector<std::string>& items);

}  // namespace twinsgd::data
