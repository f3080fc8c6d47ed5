// A thin owner of one SQLite connection, whose errors name the file and the remedy.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace twinsgd {

struct Blob {
  std::string_view bytes;
};

[[noreturn]] void refuse_damaged_store(const std::filesystem::path& path, std::string_view detail);

class Database {
 public:
  /// One use of a cached statement.
  class Query {
   public:
    Query(const Database& database, sqlite3_stmt* statement) : database_(database), statement_(statement) {}
    Query(const Query&) = delete;
    Query& operator=(const Query&) = delete;
    ~Query();

    /// Binds the parameters in order, and moves to the first row. False if there is none.
    template <class... Values>
    bool run(const Values&... values) {
      int index = 0;
      (bind(++index, values), ...);
      return next();
    }
    bool next();
    std::int64_t integer(int column) const;
    /// Text or a blob, valid until next().
    std::string_view bytes(int column) const;

   private:
    void bind(int index, std::int64_t value);
    void bind(int index, std::string_view text);
    void bind(int index, Blob blob);

    const Database& database_;
    sqlite3_stmt* statement_;
  };

  Database(std::filesystem::path path, bool create);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  void execute(const std::string& sql);
  /// `sql` must be a literal: its address is the key of the cache.
  Query query(const char* sql);
  const std::filesystem::path& path() const { return path_; }
  [[noreturn]] void damaged(std::string_view detail) const;

 private:
  void check(int status) const;

  std::filesystem::path path_;
  sqlite3* handle_ = nullptr;
  std::map<const char*, sqlite3_stmt*> statements_;
};

}  // namespace twinsgd
