#include "support/files.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <cerrno>
#include <utility>

#include "twinsgd/error.hpp"

namespace twinsgd {

AtomicFile::AtomicFile(std::filesystem::path path)
    : path_(std::move(path)), draft_(path_.string() + ".part"), file_(std::fopen(draft_.c_str(), "wbe")) {
  if (file_ == nullptr) fail();
}

AtomicFile::~AtomicFile() {
  if (file_ != nullptr) std::fclose(file_);
  if (!draft_.empty()) std::remove(draft_.c_str());
}

void AtomicFile::write(std::string_view text) {
  if (!text.empty() && std::fwrite(text.data(), 1, text.size(), file_) != text.size()) fail();
}

void AtomicFile::close() {
  if (file_ != nullptr && std::fclose(std::exchange(file_, nullptr)) != 0) fail();
}

void AtomicFile::commit() {
  close();
  if (std::rename(draft_.c_str(), path_.c_str()) != 0) fail();
  draft_.clear();
}

void AtomicFile::fail() const {
  throw RuntimeError(fmt::format("cannot write {}: {}; mend that, then repeat the command", path_.string(),
                                 std::generic_category().message(errno)));
}

void replace_file(const std::filesystem::path& path, std::string_view contents) {
  AtomicFile file(path);
  file.write(contents);
  file.commit();
}

void make_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error) return;
  const std::string message = fmt::format("cannot make the folder {}: {}; choose another with --out",
                                          folder.string(), error.message());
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
