#include "data/words.hpp"

#include <map>

#include "support/format.hpp"

namespace twinsgd::data {
namespace {

unsigned lower_case(unsigned code) {
  const bool latin = code >= 0xC0 && code <= 0xDE && code != 0xD7;
  const bool greek = code >= 0x391 && code <= 0x3A9;
  const bool cyrillic = code >= 0x410 && code <= 0x42F;
  if (latin || greek || cyrillic) return code + 0x20;
  return code >= 0x400 && code <= 0x40F ? code + 0x50 : code;
}

bool continues_character(char c) { return (c & 0xC0) == 0x80; }

}  // namespace

std::string fold(std::string_view text) {
  std::string out(trim(text));
  for (std::size_t i = 0; i < out.size(); ++i) {
    if (out[i] >= 'A' && out[i] <= 'Z') {
      out[i] += 'a' - 'A';
    } else if ((out[i] & 0xE0) == 0xC0 && continues_character(out[i + 1])) {
      const unsigned code = lower_case((out[i] & 0x1F) << 6 | (out[i + 1] & 0x3F));
      out[i] = static_cast<char>(0xC0 | code >> 6);
      out[++i] = static_cast<char>(0x80 | (code & 0x3F));
    }
  }
  return out;
}

std::string cite(std::string_view text) {
  constexpr std::size_t kShown = 40;
  std::size_t size = text.size() < kShown ? text.size() : kShown;
  while (size > 0 && size < text.size() && continues_character(text[size])) --size;
  std::string out = "\"";
  for (const char c : text.substr(0, size)) out += static_cast<unsigned char>(c) < 0x20 ? ' ' : c;
  return out + (size < text.size() ? "...\"" : "\"");
}

std::optional<std::string> spelt_alike(const std::vector<std::string>& words) {
  std::map<std::string, const std::string*> seen;
  for (const std::string& word : words) {
    const std::string text = fold(word);
    std::string bare;
    for (std::size_t i = 0; i < text.size(); ++i) {
      const bool inside = i > 0 && i + 1 < text.size();
      // The marks of "1.5", "1-5" and "A-" mean something.
      const bool in_number =
          i + 1 < text.size() && is_digit(text[i + 1]) && (i == 0 || is_digit(text[i - 1]));
      const std::string_view ignored = in_number ? "" : inside ? " ._'\"-" : " ._'\",;";
      if (ignored.find(text[i]) == ignored.npos) bare += text[i];
    }
    const auto [first, is_new] = seen.try_emplace(bare, &word);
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
