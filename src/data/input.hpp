// A named stream of bytes that can be looked into before it is read.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace twinsgd::data {

class Input {
 public:
  /// Writes up to `size` bytes and returns their count, which is 0 only at the end.
  using Source = std::function<std::size_t(char* out, std::size_t size)>;

  Input(std::string name, Source source) : name_(std::move(name)), source_(std::move(source)) {}

  const std::string& name() const { return name_; }

  /// At least `count` unread bytes, or all that are left. The next peek invalidates the view.
  std::string_view peek(std::size_t count = 1);

  /// Passes over bytes that the last peek returned.
  void skip(std::size_t count) { position_ += count; }

 private:
  std::string name_;
  Source source_;
  std::string buffer_;
  std::size_t position_ = 0;
  bool ended_ = false;
};

Input open_file(const std::filesystem::path& path);

/// `bytes` must outlive the result.
Input open_bytes(std::string name, std::string_view bytes);

/// The plain bytes of every stream in `input`. Archives and foreign binary formats are refused by name.
Input decompress(Input input);

}  // namespace twinsgd::data
