#include "store/database.hpp"

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include "support/format.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

/// SQLite reports some file systems without locks as busy, and others as a disk error. This tries a file of
/// its own, because closing the store's would drop every lock that the process has on it.
std::string why_locks_fail(const std::filesystem::path& folder) {
  std::string name = folder / ".twinsgd-lock-XXXXXX";
  const int file = mkstemp(name.data());
  if (file < 0) return {};
  struct flock whole {};
  whole.l_type = F_WRLCK;
  std::string cause = fcntl(file, F_SETLK, &whole) == 0 ? "" : std::generic_category().message(errno);
  close(file);
  unlink(name.c_str());
  return cause;
}

}  // namespace

Database::Query::~Query() { sqlite3_reset(statement_); }

bool Database::Query::next() {
  const int status = sqlite3_step(statement_);
  if (status != SQLITE_ROW && status != SQLITE_DONE) database_.check(status);
  return status == SQLITE_ROW;
}

std::int64_t Database::Query::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Database::Query::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, std::size_t(sqlite3_column_bytes(statement_, column))};
}

void Database::Query::bind(int index, std::int64_t value) {
  database_.check(sqlite3_bind_int64(statement_, index, value));
}

void Database::Query::bind(int index, std::string_view text) {
  database_.check(sqlite3_bind_text64(statement_, index, text.data(), text.size(), nullptr, SQLITE_UTF8));
}

void Database::Query::bind(int index, Blob blob) {
  database_.check(sqlite3_bind_blob64(statement_, index, blob.bytes.data(), blob.bytes.size(), nullptr));
}

Database::Database(std::filesystem::path path, bool create) : path_(std::move(path)) {
  // An absolute path cannot be mistaken for a URI.
  const int status = sqlite3_open_v2(std::filesystem::absolute(path_).c_str(), &handle_,
                                     SQLITE_OPEN_READWRITE | (create ? SQLITE_OPEN_CREATE : 0), nullptr);
  if (status == SQLITE_OK) {
    // A process that was just killed may hold its lock for a moment more.
    sqlite3_busy_timeout(handle_, 300);
    return;
  }
  sqlite3_close(handle_);
  throw RuntimeError(formatted("cannot open {}: {}; check the folder's permissions and free space",
                               path_.string(), sqlite3_errstr(status)));
}

Database::~Database() {
  for (const auto& entry : statements_) sqlite3_finalize(entry.second);
  sqlite3_close(handle_);
}

void Database::execute(const std::string& sql) {
  check(sqlite3_exec(handle_, sql.c_str(), nullptr, nullptr, nullptr));
}

Database::Query Database::query(const char* sql) {
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr) check(sqlite3_prepare_v2(handle_, sql, -1, &statement, nullptr));
  return {*this, statement};
}

void Database::damaged(std::string_view detail) const { refuse_damaged_store(path_, detail); }

void refuse_damaged_store(const std::filesystem::path& path, std::string_view detail) {
  throw InputError(
      formatted("{} is damaged or is not a twinsgd store ({}). It was left untouched; restore it, move it "
                "away to start again, or choose another --out",
                path.string(), detail));
}

void Database::check(int status) const {
  if (status == SQLITE_OK) return;
  if (const std::string cause = why_locks_fail(path_.parent_path()); !cause.empty()) {
    throw RuntimeError(formatted(
        "{} is on a file system without locks ({}), which the store needs; choose an --out on another, such "
        "as a local disk, or have this one mounted with locks (Lustre: -o flock; NFS: run its lock service)",
        path_.string(), cause));
  }
  if (status == SQLITE_BUSY) {
    throw RuntimeError(path_.string() +
                       " is in use by another twinsgd; wait for it, or choose another --out");
  }
  // Our statements are fixed, so a plain error means that the schema is not ours.
  if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB || status == SQLITE_ERROR)
    damaged(sqlite3_errmsg(handle_));
  throw RuntimeError(
      formatted("cannot write {}: {}; free some disk space or mend the fault, then repeat the command to "
                "resume",
                path_.string(), sqlite3_errmsg(handle_)));
}

}  // namespace twinsgd
