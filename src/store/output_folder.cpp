#include "store/output_folder.hpp"

#include <fstream>

#include "support/format.hpp"
#include "support/hash.hpp"

namespace twinsgd {
namespace {

constexpr const char* kListName = ".twinsgd-files";
constexpr const char* kIncomplete = "# Files written before this list began are not on it.";
constexpr const char* kKeptFolder = "replaced";
constexpr std::string_view kListHeading =
    "# twinsgd wrote files with these hashes, and replaces no others.\n";

}  // namespace

OutputFolder::OutputFolder(std::filesystem::path path) : path_(std::move(path)) {
  const std::filesystem::path list = path_ / kListName;
  // A full disk can leave the heading, or the last line, cut short.
  const std::string heading = head_of(list, kListHeading.size());
  if (is_taken(list) && (!is_plain_file(list) || !kListHeading.starts_with(heading)))
    refuse_foreign_file(list);
  std::ifstream lines(list);
  for (std::string line; std::getline(lines, line);) {
    entries_.insert(line);
    if (lines.eof()) unsaved_ = "\n";
  }
  if (heading != kListHeading) unsaved_ = kListHeading.substr(heading.size());

  // A copy of an output folder may lack the list.
  if (!is_taken(list) && head_of(path_ / "run.json", 32).starts_with("{\n  \"format_version\": "))
    unsaved_ += *entries_.insert(kIncomplete).first + '\n';
}

bool OutputFolder::owns(const std::string& name) const {
  return is_plain_file(path_ / name) && entries_.contains(hash_of_file(path_ / name) + "  " + name);
}

bool OutputFolder::may_be_unlisted(const std::string& name) const {
  return entries_.contains(kIncomplete) && is_plain_file(path_ / name) && !owns(name);
}

void OutputFolder::keep_copy(const std::string& name, const std::string& hash_of_successor) const {
  const std::string hash = hash_of_file(path_ / name);
  if (hash == hash_of_successor) return;
  const std::filesystem::path kept = path_ / kKeptFolder / hash.substr(0, 12) / name;
  make_folder(kept.parent_path());
  std::filesystem::copy_file(path_ / name, kept, std::filesystem::copy_options::skip_existing);
}

void OutputFolder::require_free(const std::vector<std::string>& names) const {
  for (const std::string& name : names) {
    // Another twinsgd may have written it since the list was read.
    if (is_taken(path_ / name) && !owns(name) && !may_be_unlisted(name) && !OutputFolder(path_).owns(name))
      refuse_foreign_file(path_ / name);
    std::error_code ignored;
    for (auto above = (path_ / name).parent_path(); above.has_relative_path(); above = above.parent_path()) {
      if (is_taken(above) && !std::filesystem::is_directory(above, ignored)) refuse_foreign_file(above);
    }
  }
}

void OutputFolder::replace(const std::string& name, std::string_view contents) {
  make_folder((path_ / name).parent_path());
  AtomicFile file(path_ / name);
  file.write(contents);
  replace({&file});
}

void OutputFolder::replace(const std::vector<AtomicFile*>& files) {
  for (AtomicFile* file : files) {
    file->close();
    const std::string name = file->path().lexically_relative(path_ / "");
    require_free({name});
    const std::string hash = hash_of_file(file->draft());
    if (may_be_unlisted(name)) keep_copy(name, hash);
    const auto [entry, is_new] = entries_.insert(formatted("{}  {}", hash, name));
    if (is_new) unsaved_ += *entry + '\n';
  }
  // The list only grows, and grows first, so that a crash leaves both the old and the new files on it.
  append_to(path_ / kListName, unsaved_);
  unsaved_.clear();
  for (AtomicFile* file : files) file->commit();
}

void OutputFolder::remove(const std::string& name) const {
  if (owns(name)) std::filesystem::remove(path_ / name);
}

}  // namespace twinsgd
