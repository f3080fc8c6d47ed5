// Content hashes: XXH3 with 128 bits, in the hexadecimal that `xxhsum -H2` prints.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace twinsgd {

std::string hash_of(std::string_view bytes);
std::string hash_of_file(const std::filesystem::path& path);

template <class T>
std::string_view bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

}  // namespace twinsgd
