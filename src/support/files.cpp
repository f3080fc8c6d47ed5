#include "support/files.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cerrno>
#include <fstream>
#include <random>
#include <utility>

#include "support/format.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

[[noreturn]] void fail_to_write(const std::filesystem::path& path) {
  throw RuntimeError(formatted("cannot write {}: {}; mend that, then repeat the command", path.string(),
                               std::generic_category().message(errno)));
}

std::string draft_prefix(const std::filesystem::path& path) {
  return ".twinsgd-draft-" + path.filename().string() + '-';
}

}  // namespace

AtomicFile::AtomicFile(std::filesystem::path path)
    : path_(std::move(path)),
      draft_(path_.parent_path() / formatted("{}{:08x}", draft_prefix(path_), std::random_device()())),
      file_(std::fopen(draft_.c_str(), "wbxe")) {
  if (file_ == nullptr) fail_to_write(path_);
}

AtomicFile::~AtomicFile() {
  if (file_ != nullptr) std::fclose(file_);
  if (!draft_.empty()) std::remove(draft_.c_str());
}

void AtomicFile::write(std::string_view text) {
  if (!text.empty() && std::fwrite(text.data(), 1, text.size(), file_) != text.size()) fail_to_write(path_);
}

void AtomicFile::close() {
  if (file_ != nullptr && std::fclose(std::exchange(file_, nullptr)) != 0) fail_to_write(path_);
}

void AtomicFile::commit() {
  close();
  if (std::rename(draft_.c_str(), path_.c_str()) != 0) fail_to_write(path_);
  draft_.clear();
}

void AtomicFile::remove_stale_drafts() const {
  const std::string prefix = draft_prefix(path_);
  for (const auto& entry : std::filesystem::directory_iterator(draft_.parent_path())) {
    const std::string name = entry.path().filename();
    if (name.starts_with(prefix) && name.size() == prefix.size() + 8 && name != draft_.filename())
      std::filesystem::remove(entry.path());
  }
}

void append_to(const std::filesystem::path& path, std::string_view text) {
  if (text.empty()) return;
  std::ofstream file(path, std::ios::app | std::ios::binary);
  if (!(file << text << std::flush)) fail_to_write(path);
}

bool is_taken(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(std::filesystem::symlink_status(path, ignored));
}

bool is_plain_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(std::filesystem::symlink_status(path, ignored));
}

std::string head_of(const std::filesystem::path& path, std::size_t most) {
  if (!is_plain_file(path)) return {};
  std::string head(std::min<std::size_t>(most, std::filesystem::file_size(path)), '\0');
  std::ifstream file(path, std::ios::binary);
  head.resize(file.read(head.data(), std::ssize(head)).gcount());
  return head;
}

void refuse_foreign_file(const std::filesystem::path& path) {
  throw InputError(
      path.string() +
      " is in the way: twinsgd did not write it, or it has been changed since. It was left as it "
      "is; move it, or choose another output folder");
}

void make_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error) return;
  const std::string message =
      formatted("cannot make the folder {}: {}; choose another with --out", folder.string(), error.message());
  if (error == std::errc::no_space_on_device) throw RuntimeError(message);
  throw InputError(message);
}

std::filesystem::path own_folder() {
  Dl_info info{};
  link_map* map = nullptr;
  const int found =
      dladdr1(reinterpret_cast<void*>(&own_folder), &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP);
  // The loader leaves the main program's name empty.
  const bool library = found != 0 && map->l_name[0] != '\0';
  return std::filesystem::weakly_canonical(library ? map->l_name : "/proc/self/exe").parent_path();
}

}  // namespace twinsgd
