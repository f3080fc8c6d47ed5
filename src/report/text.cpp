#include "report/text.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cmath>

#include "support/format.hpp"

namespace twinsgd::report {
namespace {

/// Bytes in the first character, or 0 if it is not UTF-8 that XML allows.
std::size_t valid_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 || lead == '\n' || lead == '\t' || lead == '\r' ? 1 : 0;
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t length =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  return length < 0 || code == 0xFFFE || code == 0xFFFF ? 0 : length;
}

std::size_t character_length(std::string_view text) { return std::max<std::size_t>(valid_length(text), 1); }

double width_in_ems(char first_byte) {
  const auto among = [&](std::string_view set) { return set.find(first_byte) != std::string_view::npos; };
  if (static_cast<unsigned char>(first_byte) >= 0x80) return among("\xC2\xC3\xCE\xCF") ? 0.85 : 1.1;
  if (among(" ijl.,:;'|/IJ")) return 0.34;
  if (among("ftr()[]-!")) return 0.42;
  if (among("mwMW@%")) return 1.0;
  if (among("=+<>#&^~")) return 0.84;
  if (static_cast<unsigned char>(first_byte) < 0x20) return 1.1;
  return first_byte >= 'A' && first_byte <= 'Z' ? 0.79 : 0.64;
}

/// Bytes of the longest prefix that fits, but at least one character.
std::size_t fitting_prefix(std::string_view text, double ems) {
  std::size_t end = 0;
  while (end < text.size()) {
    ems -= width_in_ems(text[end]);
    if (ems < 0 && end > 0) break;
    end += character_length(text.substr(end));
  }
  return end;
}

}  // namespace

std::string escaped(std::string_view text) {
  constexpr std::string_view special = "<>&\"", entities[] = {"&lt;", "&gt;", "&amp;", "&quot;"};
  std::string out;
  out.reserve(text.size());
  for (; !text.empty(); text.remove_prefix(character_length(text))) {
    const std::size_t length = valid_length(text), entity = special.find(text[0]);
    if (entity != std::string_view::npos) {
      out += entities[entity];
    } else {
      out += length == 0 ? "\uFFFD" : text.substr(0, length);
    }
  }
  return out;
}

std::string shortened(std::string_view text, std::size_t characters) {
  std::size_t end = 0;
  for (std::size_t i = 1; i < characters && end < text.size(); ++i) end += character_length(text.substr(end));
  if (end == text.size() || end + character_length(text.substr(end)) == text.size()) return std::string(text);
  return std::string(text.substr(0, end)) + "…";
}

double text_width(std::string_view text, double font_size) {
  double ems = 0;
  for (; !text.empty(); text.remove_prefix(character_length(text))) ems += width_in_ems(text[0]);
  return ems * font_size;
}

std::vector<std::string> wrapped(std::string_view text, double font_size, double width,
                                 std::size_t most_lines) {
  const double ems = width / font_size;
  std::vector<std::string> lines;
  while (!text.empty()) {
    std::size_t end = fitting_prefix(text, ems);
    if (end < text.size()) {
      if (lines.size() + 1 >= most_lines) {
        lines.push_back(std::string(text.substr(0, fitting_prefix(text, ems - 1.1))) + "…");
        break;
      }
      // Breaking after a comma keeps each "key = value" in one piece.
      std::size_t gap = text.substr(0, end).rfind(", ");
      if (gap == std::string_view::npos) gap = text.substr(0, end).find_last_of(" -");
      if (gap != std::string_view::npos && gap > 0) end = gap + 1;
    }
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(text.find_first_not_of(' ', end), text.size()));
  }
  return lines;
}

std::string number(double value, int digits) {
  if (std::isnan(value)) return {};
  if (std::abs(value) < 1e12 && value == std::floor(value)) return std::to_string(std::llround(value));
  return formatted("{:.{}g}", value, digits);
}

std::string grouped(std::size_t count) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string counted(std::size_t count, std::string_view noun) {
  return formatted("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

std::string file_stem(std::string_view name) {
  std::string stem(name.substr(0, 160));
  for (char& c : stem) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    if (!plain && c != '-' && (c != '.' || &c == stem.data())) c = '_';
  }
  return stem.empty() ? "_" : stem;
}

void append_item(std::string& list, std::string_view item, std::string_view separator) {
  if (!list.empty() && !item.empty()) list += separator;
  list += item;
}

}  // namespace twinsgd::report
