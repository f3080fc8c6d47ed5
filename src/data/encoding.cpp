#include "data/encoding.hpp"

#include <iconv.h>

#include <cstdint>

#include "data/words.hpp"
#include "support/format.hpp"

namespace twinsgd::data {

class Converter {
 public:
  Converter(const char* from, const char* to) : handle_(iconv_open(to, from)) {
    if (reinterpret_cast<std::intptr_t>(handle_) == -1) {
      throw RuntimeError(formatted("this system's iconv cannot convert {} to {}", from, to));
    }
  }
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;
  ~Converter() { iconv_close(handle_); }

  /// Converts until a bad character or a full buffer, removes that much from `in`, and counts the output.
  std::size_t convert(std::string_view& in, char* out, std::size_t size) {
    char* from = const_cast<char*>(in.data());  // Only read; the C interface lacks the const.
    std::size_t unread = in.size();
    std::size_t room = size;
    if (unread > 0) iconv(handle_, &from, &unread, &out, &room);
    in.remove_prefix(in.size() - unread);
    return size - room;
  }

 private:
  iconv_t handle_;
};

namespace {

const char* wide_encoding(std::string_view start) {
  using namespace std::string_view_literals;
  if (start.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
  if (start.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
  if (start.starts_with("\xFF\xFE")) return "UTF-16LE";
  if (start.starts_with("\xFE\xFF")) return "UTF-16BE";
  if (start.size() < 4) return nullptr;
  // With no mark, ASCII characters show as every other byte being zero.
  if (start[0] != 0 && start[1] == 0 && start[2] != 0 && start[3] == 0) return "UTF-16LE";
  if (start[0] == 0 && start[1] != 0 && start[2] == 0 && start[3] != 0) return "UTF-16BE";
  return nullptr;
}

}  // namespace

Input narrow_text(Input input) {
  constexpr std::size_t kLongestCharacter = 4;
  const char* encoding = wide_encoding(input.peek(kLongestCharacter));
  if (encoding == nullptr) return input;
  std::string name = input.name();
  auto converter = std::make_shared<Converter>(encoding, "UTF-8");
  return {std::move(name),
          [wide = std::move(input), converter, encoding](char* out, std::size_t size) mutable {
            std::string_view in = wide.peek(kLongestCharacter);
            const std::size_t available = in.size();
            const std::size_t written = converter->convert(in, out, size);
            if (written == 0 && available > 0) {
              refuse("{}: starts as {} but is damaged or truncated; save it as UTF-8", wide.name(), encoding);
            }
            wide.skip(available - in.size());
            return written;
          }};
}

bool LineDecoder::decode(std::string& line) {
  if (!from_utf8_) from_utf8_ = std::make_shared<Converter>("UTF-8", "UTF-16LE");
  std::string out(3 * line.size(), '\0');
  std::string_view in = line;
  from_utf8_->convert(in, out.data(), out.size());
  if (in.empty()) return true;

  if (!from_windows_) from_windows_ = std::make_shared<Converter>("WINDOWS-1252", "UTF-8");
  in = line;
  out.resize(from_windows_->convert(in, out.data(), out.size()));
  if (!in.empty()) return false;
  line = std::move(out);
  return true;
}

}  // namespace twinsgd::data
