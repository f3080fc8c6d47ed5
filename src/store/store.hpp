// store.sqlite: the finished work of every point ever run in a folder. docs/store.md gives the format.
#pragma once

#include <optional>

#include "store/database.hpp"
#include "store/node.hpp"

namespace twinsgd {

/// How much work a crash can cost.
inline constexpr double kSecondsBetweenSaves = 1;

inline constexpr int kFormatVersion = 2;
inline constexpr const char* kStoreName = "store.sqlite";

inline constexpr std::string_view kLasting = "work ";

class Store {
 public:
  enum class Mode { kRead, kWrite };

  /// Checks the whole file first. A writer holds it alone until it is destroyed.
  Store(const std::filesystem::path& folder, Mode mode);

  /// Throws an InputError if a file of the user's is where SQLite would write. It opens no database.
  static void require_free(const std::filesystem::path& folder);

  bool empty();

  /// The back end that has done most of the stored work under this PointKey; empty if there is none.
  std::string backend_of(const std::string& key);
  /// Largest first. A cell that was saved in format 1 has a square_sum of NaN.
  std::vector<Node> load(const std::string& key, const std::string& backend, std::size_t cells);
  /// Drops the nodes that these contain, unless they were saved with `keep`.
  void save(const std::string& key, const std::string& backend, const std::vector<Node>& nodes, bool keep);

  /// Records say what a merge needs to know of the folder's latest run, if that was a shard.
  std::optional<std::string> record(const std::string& name);
  void set_record(const std::string& name, std::string_view body);
  /// All but those whose names start with kLasting, which hold work on single pairs.
  void clear_records();
  void remove_record(const std::string& name);
  std::vector<std::string> lasting_records();

  /// Nothing is lasting until this returns.
  void commit();

 private:
  void verify();

  Database database_;
};

}  // namespace twinsgd
