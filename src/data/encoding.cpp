#include "data/encoding.hpp"
#include <iconv.h>
#include <magic.h>
#include <algorithm>
#include <memory>
#include "twinsgd/error.hpp"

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

}  // namespace

Input as_utf8(Input input) {
  constexpr std::size_t kLongestCharacter = 4, kSample = 1 << 16;
  std::string name = input.name();
  return {std::move(name),
          [input = std::move(input), converter = std::shared_ptr<void>(), failed = false](
              char* out, std::size_t size) mutable -> std::size_t {
            std::string_view in = input.peek(kLongestCharacter);
            if (in.empty() || failed) return 0;
            // ASCII is the same in all of them, so the choice waits for the first other byte.
            if (!converter) {
              const std::size_t ascii =
                  std::ranges::find_if(in, [](char c) { return (c & 0x80) != 0; }) - in.begin();
              input.skip(std::min(ascii, size));
              if (ascii > 0) return in.copy(out, std::min(ascii, size));
              in = input.peek(kSample);
              converter = {iconv_open("utf-8", encoding_of(in).c_str()), iconv_close};
            }
            char* from = const_cast<char*>(in.data());  // Only read; the C interface lacks the const.
            char* to = out;
            std::size_t unread = in.size();
            iconv(converter.get(), &from, &unread, &to, &size);
            input.skip(in.size() - unread);
            if ((failed = to == out)) *to++ = '\0';
            return to - out;
          }};
}

}  // namespace twinsgd::data
