#include "data/input.hpp"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "data/words.hpp"
#include "kernels/core/interruption.hpp"

namespace twinsgd::data {

std::string_view Input::peek(std::size_t count) {
  constexpr std::size_t kChunk = 1 << 16;
  while (buffer_.size() - position_ < count && !ended_) {
    stop_if_asked();
    buffer_.erase(0, std::exchange(position_, 0));
    const std::size_t kept = buffer_.size();
    buffer_.resize(kept + kChunk);
    const std::size_t added = source_(buffer_.data() + kept, kChunk);
    buffer_.resize(kept + added);
    ended_ = added == 0;
  }
  return std::string_view(buffer_).substr(position_);
}

Input open_file(const std::filesystem::path& path) {
  const std::string name = path.string();
  const auto fail = [name] {
    const std::string cause = std::generic_category().message(errno);
    refuse("{}: cannot be read ({}); check that the path names a readable file", name, cause);
  };
  std::FILE* opened = std::fopen(name.c_str(), "rb");
  if (opened == nullptr) fail();
  const std::shared_ptr<std::FILE> file(opened, [](std::FILE* f) { std::fclose(f); });
  return {name, [file, fail](char* out, std::size_t size) {
            const std::size_t count = std::fread(out, 1, size, file.get());
            if (std::ferror(file.get()) != 0) fail();
            return count;
          }};
}

Input open_bytes(std::string name, std::string_view bytes) {
  return {std::move(name), [bytes](char* out, std::size_t size) mutable {
            const std::size_t count = bytes.copy(out, size);
            bytes.remove_prefix(count);
            return count;
          }};
}

}  // namespace twinsgd::data
