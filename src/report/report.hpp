// Turns an output folder into a page and figures.
#pragma once

#include <filesystem>

namespace twinsgd {

/// Reads the CSV files and run.json in `folder`; writes report.html and figures/*.svg beside them.
void write_report(const std::filesystem::path& folder);

}  // namespace twinsgd
