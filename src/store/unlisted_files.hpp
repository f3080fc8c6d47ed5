// Tells twinsgd's files from the user's by their contents, in a folder that has no list of them.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace twinsgd {

bool looks_like_run_record(const std::filesystem::path& file);

/// Their names, relative to the folder.
std::vector<std::string> recognised_files(const std::filesystem::path& folder);

}  // namespace twinsgd
