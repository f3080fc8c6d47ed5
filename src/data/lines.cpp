#include "data/lines.hpp"

#include <iconv.h>
#include <magic.h>

#include <algorithm>
#include <memory>

#include "data/limits.hpp"
#include "data/words.hpp"

namespace twinsgd::data {
namespace {

/// As iconv names it.
std::string encoding_of(std::string_view bytes) {
  const std::unique_ptr<magic_set, decltype(&magic_close)> magic(
      magic_open(MAGIC_MIME_ENCODING | MAGIC_NO_CHECK_SOFT |
                 (MAGIC_NO_CHECK_BUILTIN ^ MAGIC_NO_CHECK_ENCODING)),
      magic_close);
  const char* found = magic_load(magic.get(), "/dev/null") == 0
                          ? magic_buffer(magic.get(), bytes.data(), bytes.size())
                          : nullptr;
  if (found == nullptr) throw RuntimeError("libmagic cannot name the encoding of a text file");
  const std::string name = found;
  return name == "iso-8859-1" || name == "unknown-8bit" ? "windows-1252"
         : name.starts_with("utf-")                     ? name
                                                        : "utf-8";
}

/// A source of the text as UTF-8. A byte order mark stays. Bytes that cannot be converted end it, with a NUL.
struct Utf8Source {
  Input input;
  std::shared_ptr<void> converter{};
  bool failed = false;

  std::size_t operator()(char* out, std::size_t size) {
    constexpr std::size_t kLongestCharacter = 4, kSample = 1 << 16;
    std::string_view in = input.peek(kLongestCharacter);
    if (in.empty() || failed) return 0;
    // ASCII is the same in all of them, so the choice waits for the first other byte.
    if (!converter) {
      const std::size_t ascii = std::ranges::find_if(in, [](char c) { return (c & 0x80) != 0; }) - in.begin();
      input.skip(std::min(ascii, size));
      if (ascii > 0) return in.copy(out, std::min(ascii, size));
      in = input.peek(kSample);
      const std::string encoding = encoding_of(in);
      iconv_t opened = iconv_open("utf-8", encoding.c_str());
      if (std::intptr_t(opened) == -1)
        refuse("{}: this system cannot convert {}; save the file as UTF-8", input.name(), encoding);
      converter = {opened, iconv_close};
    }
    char* from = const_cast<char*>(in.data());  // Only read; the C interface lacks the const.
    char* to = out;
    std::size_t unread = in.size();
    iconv(converter.get(), &from, &unread, &to, &size);
    input.skip(in.size() - unread);
    failed = to == out;
    if (failed) *to++ = '\0';
    return to - out;
  }
};

Input as_utf8(Input input) {
  std::string name = input.name();
  return {std::move(name), Utf8Source{std::move(input)}};
}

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

Lines::Lines(Input input) : input_(as_utf8(std::move(input))) {}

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
