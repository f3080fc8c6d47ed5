#include "store/output_folder.hpp"

#include <fstream>

#include "store/unlisted_files.hpp"
#include "support/format.hpp"
#include "support/hash.hpp"

namespace twinsgd {
namespace {

constexpr const char* kListName = ".twinsgd-files";
constexpr const char* kRecognised = "  (recognised)";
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

  // Release 0.1.0 keeps no list, and a copy of a folder may lack it.
  if (heading == kListHeading && (!looks_like_run_record(path_ / "run.json") || owns("run.json"))) return;
  for (const std::string& name : recognised_files(path_)) {
    if (!owns(name)) unsaved_ += *entries_.insert(entry_for(name) + kRecognised).first + '\n';
  }
}

bool OutputFolder::has_list(const std::filesystem::path& folder) { return is_taken(folder / kListName); }

std::string OutputFolder::entry_for(const std::string& name) const {
  return hash_of_file(path_ / name) + "  " + name;
}

bool OutputFolder::owns(const std::string& name) const {
  if (!is_plain_file(path_ / name)) return false;
  const std::string entry = entry_for(name);
  return entries_.contains(entry) || entries_.contains(entry + kRecognised);
}

void OutputFolder::keep_if_only_recognised(const std::string& name,
                                           const std::filesystem::path& successor) const {
  if (!is_plain_file(path_ / name)) return;
  const std::string entry = entry_for(name);
  if (entries_.contains(entry) || !entries_.contains(entry + kRecognised)) return;
  const std::string hash = hash_of_file(path_ / name);
  if (!successor.empty() && hash == hash_of_file(successor)) return;
  const std::filesystem::path kept = path_ / kKeptFolder / hash.substr(0, 12) / name;
  make_folder(kept.parent_path());
  std::filesystem::copy_file(path_ / name, kept, std::filesystem::copy_options::skip_existing);
}

void OutputFolder::require_free(const std::vector<std::string>& names) const {
  for (const std::string& name : names) {
    // Another twinsgd may have written it since the list was read.
    if (is_taken(path_ / name) && !owns(name) && !OutputFolder(path_).owns(name))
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
    keep_if_only_recognised(name, file->draft());
    const auto [entry, is_new] = entries_.insert(hash_of_file(file->draft()) + "  " + name);
    if (is_new) unsaved_ += *entry + '\n';
  }
  // The list only grows, and grows first, so that a crash leaves both the old and the new files on it.
  append_to(path_ / kListName, unsaved_);
  unsaved_.clear();
  for (AtomicFile* file : files) file->commit();
}

void OutputFolder::remove(const std::string& name) const {
  if (!owns(name)) return;
  keep_if_only_recognised(name);
  std::filesystem::remove(path_ / name);
}

}  // namespace twinsgd
