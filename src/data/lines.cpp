#include "data/lines.hpp"

#include <algorithm>

#include "data/limits.hpp"
#include "data/words.hpp"
#include "support/format.hpp"

namespace twinsgd::data {
namespace {

void make_spaces_plain(std::string& text) {
  if (text.find('\xC2') == std::string::npos && text.find('\xE2') == std::string::npos) return;
  std::string plain;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t width = rest.starts_with("\u00A0") ? 2 : rest.starts_with("\u202F") ? 3 : 1;
    plain += width > 1 ? ' ' : rest.front();
    rest.remove_prefix(width);
  }
  text = std::move(plain);
}

}  // namespace

bool append_line(Input& input, std::string& line, std::size_t most) {
  for (std::string_view bytes; line.size() <= most && !(bytes = input.peek()).empty();) {
    const std::size_t size =
        std::ranges::find_if(bytes, [](char c) { return c == '\n' || c == '\r'; }) - bytes.begin();
    line.append(bytes.data(), size);
    input.skip(size);
    if (size == bytes.size()) continue;
    input.skip(input.peek(2).starts_with("\r\n") ? 2 : 1);
    return true;
  }
  return false;
}

std::string Lines::where(std::size_t line) const { return formatted("{}, line {}", name(), line); }

bool Lines::read(std::string& line) {
  line.clear();
  if (input_.peek().empty()) return false;
  if (++lines_read_ > kMaxRows) {
    refuse("{}: has more than the limit of {} lines; use a subset of the rows", name(), kMaxRows);
  }
  ends_in_newline_ = append_line(input_, line, kMaxLineBytes);
  if (line.size() > kMaxLineBytes) {
    refuse("{}: the line is longer than the limit of {} MiB; check that this is text with one row to a line",
           where(lines_read_), kMaxLineBytes >> 20);
  }
  if (!ends_in_newline_ && line.ends_with('\x1A')) line.pop_back();  // The end-of-file mark of DOS tools.
  // On any line, since files joined with cat keep their marks.
  constexpr std::string_view kByteOrderMark = "\uFEFF";
  std::string_view unmarked = line;
  while (unmarked.starts_with(kByteOrderMark)) unmarked.remove_prefix(kByteOrderMark.size());
  line.erase(0, line.size() - unmarked.size());
  if (line.find('\0') != std::string::npos) {
    refuse(
        "{}: is truncated, or holds bytes that are not text in UTF-8, Windows-1252 or UTF-16 with a byte "
        "order mark; save it as UTF-8 text",
        where(lines_read_));
  }
  return true;
}

bool Lines::next() {
  if (!ahead_.empty()) {
    text_ = std::move(ahead_.front());
    ahead_.pop_front();
  } else if (!read(text_)) {
    return false;
  }
  ++number_;
  return true;
}

bool Lines::next_filled() {
  while (next()) {
    make_spaces_plain(text_);
    if (!trim(text_).empty() && !text_.starts_with("```")) return true;
  }
  return false;
}

const std::deque<std::string>& Lines::look_ahead() {
  constexpr std::size_t kFilledLines = 200;
  constexpr std::size_t kAllLines = 100'000;
  if (!ahead_.empty()) return ahead_;
  std::size_t bytes = 0;
  std::size_t filled = 0;
  std::string line;
  while (filled < kFilledLines && ahead_.size() < kAllLines && bytes < kMaxLineBytes && read(line)) {
    bytes += line.size();
    filled += !trim(line).empty() && !line.starts_with('#');
    ahead_.push_back(line);
  }
  return ahead_;
}

}  // namespace twinsgd::data
