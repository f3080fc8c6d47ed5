// Writes files so that a reader, or a crash, sees the old contents or the new and never a mixture.
#pragma once

#include <cstdio>
#include <filesystem>
#include <string_view>

namespace twinsgd {

/// Writes beside `path`, and takes its place on commit(). Failures are RuntimeErrors.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view text);
  /// Completes the new file, so that a full disk shows before any file of a set is replaced.
  void close();
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_, draft_;
  std::FILE* file_;
};

void replace_file(const std::filesystem::path& path, std::string_view contents);
void make_folder(const std::filesystem::path& folder);

/// The folder of the program or shared library that holds this code.
std::filesystem::path own_folder();

}  // namespace twinsgd
