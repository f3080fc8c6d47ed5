#include "data/words.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>

namespace twinsgd::data {
namespace {

bool is_ascii(std::string_view text) {
  return std::none_of(text.begin(), text.end(), [](char c) { return (c & 0x80) != 0; });
}

/// Bytes that are not UTF-8 stay as they are.
std::string mapped(std::string_view text, int options) {
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &bytes,
                   utf8proc_option_t(options | UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(bytes, std::free);
  return size < 0 ? std::string(text) : std::string(bytes, bytes + size);
}

std::string bare_spelling(std::string_view word) {
  const std::string text = mapped(trim(word), UTF8PROC_CASEFOLD | UTF8PROC_COMPAT);
  std::string bare;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool inside = i > 0 && i + 1 < text.size();
    // The marks of "1.5", "1-5" and "A-" mean something.
    const bool in_number = i + 1 < text.size() && is_digit(text[i + 1]) && (i == 0 || is_digit(text[i - 1]));
    const std::string_view ignored = in_number ? "'\"" : inside ? " ._'\"-" : " ._'\",;";
    if (ignored.find(text[i]) == ignored.npos) bare += text[i];
  }
  return bare;
}

}  // namespace

std::string composed(std::string_view text) { return is_ascii(text) ? std::string(text) : mapped(text, 0); }

std::string fold(std::string_view text) {
  if (!is_ascii(text)) return mapped(trim(text), UTF8PROC_CASEFOLD);
  // Every cell of a table may come this way, and the library allocates for each.
  std::string out(trim(text));
  for (char& c : out) c = c >= 'A' && c <= 'Z' ? char(c - 'A' + 'a') : c;
  return out;
}

std::string cut_short(std::string_view text, std::size_t most) {
  if (text.size() <= most) return std::string(text);
  while (most > 0 && (text[most] & 0xC0) == 0x80) --most;  // Not within a character.
  return std::string(text.substr(0, most)) + "...";
}

std::string cite(std::string_view text) {
  std::string out = "\"";
  for (const char c : cut_short(text, 40)) out += static_cast<unsigned char>(c) < 0x20 ? ' ' : c;
  return out + '"';
}

std::optional<std::string> spelt_alike(const std::vector<std::string>& words) {
  std::map<std::string, const std::string*> seen;
  for (const std::string& word : words) {
    const auto [first, is_new] = seen.try_emplace(bare_spelling(word), &word);
    if (!is_new) return formatted("{} and {}", cite(*first->second), cite(word));
  }
  return std::nullopt;
}

std::string list_some(const std::vector<std::string>& items) {
  constexpr std::size_t kShown = 8;
  std::string out;
  for (std::size_t i = 0; i < items.size() && i < kShown; ++i) out += (i > 0 ? ", " : "") + items[i];
  if (items.size() > kShown) out += formatted(" and {} more", items.size() - kShown);
  return out;
}

}  // namespace twinsgd::data
