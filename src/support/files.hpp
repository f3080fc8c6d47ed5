// Looks at files, and writes them so that a reader, or a crash, sees the old contents or the new and never a
// mixture.
#pragma once

#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>

namespace twinsgd {

/// Writes beside `path`, and takes its place on commit(). Failures are RuntimeErrors.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  const std::filesystem::path& path() const { return path_; }
  const std::filesystem::path& draft() const { return draft_; }

  void write(std::string_view text);
  /// Completes the new file, so that a full disk shows before any file of a set is replaced.
  void close();
  void commit();

  /// Deletes what killed processes left of their drafts of this file. The caller must be its only writer.
  void remove_stale_drafts() const;

 private:
  std::filesystem::path path_, draft_;
  std::FILE* file_;
};

/// Makes the file if need be.
void append_to(const std::filesystem::path& path, std::string_view text);
void make_folder(const std::filesystem::path& folder);

/// Whether anything has this name, even a broken link.
bool is_taken(const std::filesystem::path& path);
/// Not a link, a folder or a pipe.
bool is_plain_file(const std::filesystem::path& path);
/// Up to `most` bytes of a plain file; empty for anything else.
std::string head_of(const std::filesystem::path& path, std::size_t most);
[[noreturn]] void refuse_foreign_file(const std::filesystem::path& path);

/// The folder of the program or shared library that holds this code.
std::filesystem::path own_folder();

}  // namespace twinsgd
