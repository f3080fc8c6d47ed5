// A folder that twinsgd writes to, and that may also hold the user's own files.
//
// It lists the hash of each file that it writes, and replaces or deletes only a file that is on that list.
// Where the list was lost, its files cannot be told from the user's, so it keeps a copy of what it replaces.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "support/files.hpp"

namespace twinsgd {

/// Names are relative to the folder, which need not exist until something is written.
class OutputFolder {
 public:
  explicit OutputFolder(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }

  /// Whether twinsgd wrote this file, and nothing has changed it since.
  bool owns(const std::string& name) const;
  /// Throws an InputError that names the first file in the way of these. A command calls it before it
  /// changes anything.
  void require_free(const std::vector<std::string>& names) const;

  void replace(const std::string& name, std::string_view contents);
  /// Puts all of the files in place, or none if one is incomplete or something is in its way.
  void replace(const std::vector<AtomicFile*>& files);
  /// Leaves alone what it does not own.
  void remove(const std::string& name) const;

 private:
  bool may_be_unlisted(const std::string& name) const;
  void keep_copy(const std::string& name, const std::string& hash_of_successor) const;

  std::filesystem::path path_;
  std::set<std::string> entries_;
  std::string unsaved_;  ///< Lines that the list on disk lacks.
};

}  // namespace twinsgd
