#include "pairs/pair_files.hpp"
#include <set>
#include "kernels/core/interruption.hpp"
#include "store/csv.hpp"
#include "support/format.hpp"

namespace twinsgd {
namespace {

constexpr const char* kPairFilesRecord = "files";

std::string iterates_file(std::size_t point) { return formatted("iterates/{}.npy", point); }
std::string rows_record(std::size_t table, std::size_t point) {
  return formatted("{} {}", kPairTables[table].file, point);
}

bool asks_for(const PairSpec& spec, std::size_t table) {
  return std::array{!spec.levels.empty(), spec.influence, spec.kept > 0}[table];
}

std::vector<std::string> lines_of(const std::string& text) {
  return text.empty() ? std::vector<std::string>() : split(text, '\n');
}

std::string with_lead(const std::string& lead, std::string_view rows) {
  std::string all;
  for (std::size_t end = 0; !rows.empty(); rows.remove_prefix(end))
    all.append(lead).append(rows.substr(0, end = rows.find('\n') + 1));
  return all;
}

/// What the store already takes counts as free, since a resumed run has it in hand.
double free_bytes(const std::filesystem::path& folder) {
  std::filesystem::path existing = std::filesystem::absolute(folder);
  while (!is_taken(existing)) existing = existing.parent_path();
  const bool has_store = is_plain_file(folder / kStoreName);
  return double(std::filesystem::space(existing).available) +
         (has_store ? double(std::filesystem::file_size(folder / kStoreName)) : 0);
}

}  // namespace

bool may_study_pairs(const Sweep& sweep) {
  return std::ranges::any_of(kPairTables, [&](const PairTable& table) { return sweep.sets(table.key); });
}

void require_room_for_pairs(Plan& plan, const OutputFolder& folder, const RunOptions& options) {
  double bytes = 0;
  std::set<std::string> names;
  for (std::size_t point = plan.first_point(); point < plan.end_point(); ++point) {
    stop_if_asked();
    if (plan.key_at(point).empty()) continue;
    const Settings settings = plan.sweep().settings_at(point, plan.inputs());
    bytes += kept_bytes(settings, plan.inputs());
    if (settings.pairs.kept > 0) names.insert(iterates_file(point));
    for (std::size_t table = 0; table < kPairTables.size(); ++table) {
      if (asks_for(settings.pairs, table)) names.insert(kPairTables[table].file);
    }
  }
  folder.require_free({names.begin(), names.end()});
  if (bytes == 0) return;
  if (const double free = free_bytes(folder.path()); bytes > free)
    throw InputError(
        formatted("keep_pairs needs about {:.3g} GB, but the disk of {} has only {:.3g} free; lower it or "
                  "checkpoints, or choose another --out",
                  1e-9 * bytes, folder.path().string(), 1e-9 * free));
  if (options.on_message)
    options.on_message(formatted("keep_pairs will take about {:.3g} {} of disk",
                                 bytes * (bytes < 1e9 ? 1e-6 : 1e-9), bytes < 1e9 ? "MB" : "GB"));
}

void require_free_for_shard(Store& shard, const OutputFolder& folder) {
  folder.require_free(lines_of(shard.record(kPairFilesRecord).value_or("")));
}

void PairFiles::list_in(Store& store) {
  std::vector<std::string> names;
  for (const AtomicFile* file : drafts())
    names.push_back(file->path().lexically_relative(folder_.path() / ""));
  if (!names.empty()) store.set_record(kPairFilesRecord, joined(names, "\n"));
}

std::vector<Warning> PairFiles::add(Plan& plan, std::size_t point, Status status, PairWork& work,
                                    Store& store, bool is_shard) {
  constexpr std::array kStudies = {find_quantiles, find_influence, keep_pairs};
  const Settings settings = plan.sweep().settings_at(point, plan.inputs());
  std::vector<Warning> warnings;
  for (std::size_t table = 0; table < kPairTables.size(); ++table) {
    if (!asks_for(settings.pairs, table)) continue;
    PairRows found;
    try {
      // An influence is a mean, which such a point has not.
      if (table != kInfluenceTable || !ends_early(status))
        found = kStudies[table](settings, plan.inputs(), work);
    } catch (const InputError& error) {
      const char* key = kPairTables[table].key;
      found.warning = {key, formatted("{} has no rows, since {}", key, error.what())};
    }
    found.rows = with_lead(row_lead(point, plan.sweep().values_at(point)), found.rows);
    write(table, point, found, store);
    if (!found.warning.text.empty()) warnings.push_back(found.warning);
    if (!is_shard) continue;
    store.set_record(rows_record(table, point), found.rows);
    store.set_record(rows_record(table, point) + " warning", found.warning.text);
    store.set_record(rows_record(table, point) + " topic", found.warning.topic);
    store.set_record(rows_record(table, point) + " array", joined(found.array, "\n"));
  }
  return warnings;
}

std::vector<Warning> PairFiles::add_from(Store& shard, std::size_t point) {
  std::vector<Warning> warnings;
  for (std::size_t table = 0; table < kPairTables.size(); ++table) {
    const std::string name = rows_record(table, point);
    const std::optional<std::string> rows = shard.record(name);
    if (!rows) continue;
    const PairRows found{
        *rows,
        {shard.record(name + " topic").value_or(""), shard.record(name + " warning").value_or("")},
        lines_of(shard.record(name + " array").value_or(""))};
    write(table, point, found, shard);
    if (!found.warning.text.empty()) warnings.push_back(found.warning);
  }
  return warnings;
}

void PairFiles::write(std::size_t table, std::size_t point, const PairRows& found, Store& store) {
  std::optional<AtomicFile>& file = tables_[table];
  if (!file) {
    file.emplace(folder_.path() / kPairTables[table].file).remove_stale_drafts();
    file->write(header_lead(swept_keys_) + kPairTables[table].columns + '\n');
  }
  file->write(found.rows);
  if (found.array.empty()) return;
  make_folder(folder_.path() / "iterates");
  AtomicFile& array = arrays_.emplace_back(folder_.path() / iterates_file(point));
  array.remove_stale_drafts();
  for (const std::string& record : found.array) array.write(store.record(record).value_or(""));
  array.close();
}

std::vector<std::string> PairFiles::tables() const {
  std::vector<std::string> names;
  for (std::size_t table = 0; table < tables_.size(); ++table) {
    if (tables_[table]) names.emplace_back(kPairTables[table].file);
  }
  return names;
}

std::vector<AtomicFile*> PairFiles::drafts() {
  std::vector<AtomicFile*> files;
  for (std::optional<AtomicFile>& file : tables_) {
    if (file) files.push_back(&*file);
  }
  for (AtomicFile& file : arrays_) files.push_back(&file);
  return files;
}

void PairFiles::remove_stale() const {
  for (std::size_t table = 0; table < tables_.size(); ++table) {
    if (!tables_[table]) folder_.remove(kPairTables[table].file);
  }
  std::set<std::filesystem::path> written;
  for (const AtomicFile& file : arrays_) written.insert(file.path().filename());
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder_.path() / "iterates", absent)) {
    if (!written.contains(entry.path().filename())) folder_.remove("iterates" / entry.path().filename());
  }
}

}  // namespace twinsgd
