#include "store/store.hpp"

#include <bit>
#include <cstring>

#include "support/files.hpp"
#include "support/format.hpp"
#include "support/hash.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(Moments) == 48,
              "the stored layout of moments");

constexpr std::int64_t kApplicationId = 0x74777367;  // "twsg"

constexpr const char* kSchema = R"(
CREATE TABLE points(id INTEGER PRIMARY KEY, key TEXT NOT NULL, backend TEXT NOT NULL, UNIQUE(key, backend));
CREATE TABLE nodes(point INTEGER NOT NULL, first INTEGER NOT NULL, count INTEGER NOT NULL, keep INTEGER NOT NULL,
                   checksum TEXT NOT NULL, moments BLOB NOT NULL, UNIQUE(point, first, count));
CREATE TABLE records(name TEXT PRIMARY KEY, checksum TEXT NOT NULL, body BLOB NOT NULL);
)";

std::string node_checksum(std::string_view key, std::string_view backend, u64 first, u64 count,
                          std::string_view moments) {
  return hash_of(formatted("{} {} {} {} {}", key, backend, first, count, hash_of(moments)));
}

std::int64_t single_number(Database& database, const char* sql) {
  auto query = database.query(sql);
  return query.run() ? query.integer(0) : 0;
}

std::filesystem::path checked_path(const std::filesystem::path& folder) {
  Store::require_free(folder);
  return folder / kStoreName;
}

}  // namespace

void Store::require_free(const std::filesystem::path& folder) {
  // SQLite deletes whatever has these two names. Its journal starts with zeros until it is complete.
  const std::string path = folder / kStoreName;
  const std::string journal = head_of(path + "-journal", 8);
  if (is_taken(path + "-wal")) refuse_foreign_file(path + "-wal");
  if (is_taken(path + "-journal")) {
    const bool sound =
        journal == "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7" || journal.find_first_not_of('\0') == std::string::npos;
    if (sound && is_plain_file(path + "-journal")) return;  // It may hold the store's first page.
    if (is_taken(path + "-journal")) refuse_foreign_file(path + "-journal");
  }
  if (!is_taken(path)) return;
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) refuse_foreign_file(path);
  const std::string header = head_of(std::filesystem::canonical(path), 72);
  if (!header.empty() && !header.ends_with("twsg")) refuse_damaged_store(path, "it lacks twinsgd's mark");
}

Store::Store(const std::filesystem::path& folder, Mode mode)
    : database_(checked_path(folder), mode == Mode::kWrite) {
  // A rollback journal, unlike a write-ahead log, works on a cluster's network file system.
  database_.execute(mode == Mode::kWrite ? "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE" : "BEGIN");
  if (mode == Mode::kWrite && std::filesystem::file_size(database_.path()) == 0) {
    database_.execute(formatted("PRAGMA application_id = {}; PRAGMA user_version = {}; {}", kApplicationId,
                                kFormatVersion, kSchema));
  } else {
    verify();
    // Its old nodes stay as they are, but an older release could not read the new ones.
    if (mode == Mode::kWrite && single_number(database_, "PRAGMA user_version") < kFormatVersion)
      database_.execute(formatted("PRAGMA user_version = {}", kFormatVersion));
  }
}

void Store::verify() {
  if (single_number(database_, "PRAGMA application_id") != kApplicationId)
    database_.damaged("it lacks twinsgd's mark");
  if (const auto format = single_number(database_, "PRAGMA user_version");
      format < 1 || format > kFormatVersion) {
    throw InputError(formatted(
        "{} has format {}, and this twinsgd reads formats 1 to {}; upgrade twinsgd, or choose another --out",
        database_.path().string(), format, kFormatVersion));
  }
  if (auto check = database_.query("PRAGMA integrity_check(1)"); !check.run() || check.bytes(0) != "ok") {
    database_.damaged("SQLite's integrity check fails");
  }
  auto nodes = database_.query(
      "SELECT key, backend, first, count, moments, checksum FROM nodes LEFT JOIN points ON id = point");
  for (bool more = nodes.run(); more; more = nodes.next()) {
    if (node_checksum(nodes.bytes(0), nodes.bytes(1), nodes.integer(2), nodes.integer(3), nodes.bytes(4)) !=
        nodes.bytes(5)) {
      database_.damaged("a result does not match its checksum");
    }
  }
  auto records = database_.query("SELECT body, checksum FROM records");
  for (bool more = records.run(); more; more = records.next()) {
    if (hash_of(records.bytes(0)) != records.bytes(1))
      database_.damaged("a record does not match its checksum");
  }
}

bool Store::empty() { return single_number(database_, "SELECT 1 FROM points LIMIT 1") == 0; }

std::string Store::backend_of(const std::string& key) {
  auto row = database_.query(
      "SELECT backend FROM points JOIN nodes ON id = point "
      "WHERE key = ?1 OR key BETWEEN ?1 || ';' AND ?1 || '<' GROUP BY id ORDER BY SUM(count) DESC, id DESC");
  return row.run(key) ? std::string(row.bytes(0)) : "";
}

std::vector<Node> Store::load(const std::string& key, const std::string& backend, std::size_t cells) {
  std::vector<Node> nodes;
  // A label is a kind and a device. Work that was merged from several devices serves each of them.
  auto rows = database_.query(
      "SELECT first, count, moments FROM points JOIN nodes ON id = point WHERE key = ?1 AND (backend = ?2 OR "
      "(backend LIKE '% + %' AND instr(backend, substr(?2, instr(?2, ' '))))) "
      "ORDER BY count DESC, backend = ?2 DESC, id");
  for (bool more = rows.run(key, backend); more; more = rows.next()) {
    const std::size_t each = rows.bytes(2).size() / cells;
    auto moments = std::make_shared<std::vector<Moments>>(cells, Moments{.square_sum = NAN});
    for (std::size_t i = 0; i < cells; ++i)
      std::memcpy(static_cast<void*>(&(*moments)[i]), rows.bytes(2).data() + i * each,
                  std::min(each, sizeof(Moments)));
    nodes.push_back({u64(rows.integer(0)), u64(rows.integer(1)), std::move(moments)});
  }
  return nodes;
}

void Store::save(const std::string& key, const std::string& backend, const std::vector<Node>& nodes,
                 bool keep) {
  if (nodes.empty()) return;
  database_.query("INSERT OR IGNORE INTO points(key, backend) VALUES(?, ?)").run(key, backend);
  auto point = database_.query("SELECT id FROM points WHERE key = ? AND backend = ?");
  point.run(key, backend);
  const std::int64_t id = point.integer(0);
  for (const Node& node : nodes) {
    const auto first = std::int64_t(node.first);
    const auto count = std::int64_t(node.count);
    const std::string_view moments = bytes_of(*node.cells);
    auto drop = database_.query(
        "DELETE FROM nodes WHERE point = ?1 AND first >= ?2 AND first < ?2 + ?3 AND count < ?3 AND NOT keep");
    drop.run(id, first, count);
    auto insert = database_.query(
        "INSERT INTO nodes VALUES(?, ?, ?, ?, ?, ?) "
        "ON CONFLICT(point, first, count) DO UPDATE SET keep = 1 WHERE excluded.keep > keep");
    insert.run(id, first, count, std::int64_t(keep), node_checksum(key, backend, first, count, moments),
               Blob{moments});
  }
}

std::optional<std::string> Store::record(const std::string& name) {
  auto row = database_.query("SELECT body FROM records WHERE name = ?");
  return row.run(name) ? std::optional(std::string(row.bytes(0))) : std::nullopt;
}

void Store::set_record(const std::string& name, std::string_view body) {
  database_.query("INSERT OR REPLACE INTO records VALUES(?, ?, ?)").run(name, hash_of(body), Blob{body});
}

void Store::clear_records() {
  database_.query("DELETE FROM records WHERE instr(name, ?) != 1").run(kLasting);
}

void Store::remove_record(const std::string& name) {
  database_.query("DELETE FROM records WHERE name = ?").run(name);
}

std::vector<std::string> Store::lasting_records() {
  std::vector<std::string> names;
  auto rows = database_.query("SELECT name FROM records WHERE instr(name, ?) = 1");
  for (bool more = rows.run(kLasting); more; more = rows.next()) names.emplace_back(rows.bytes(0));
  return names;
}

void Store::commit() { database_.execute("COMMIT; BEGIN EXCLUSIVE"); }

}  // namespace twinsgd
