#include "report/report.hpp"

#include <fmt/format.h>

#include "report/page.hpp"
#include "support/files.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace report {
namespace {

bool is_generated_figure(const std::filesystem::directory_entry& entry) {
  if (entry.path().extension() != ".svg" || !entry.is_regular_file()) return false;
  const OpenFile file(std::fopen(entry.path().c_str(), "rb"),
                      [](std::FILE* open) { return std::fclose(open); });
  std::string head(svg_signature.size(), '\0');
  return file && std::fread(head.data(), 1, head.size(), file.get()) == head.size() && head == svg_signature;
}

/// In this order, an interruption never leaves a page that links to a missing figure.
void publish(const Page& page, const std::filesystem::path& folder) {
  const std::filesystem::path figures = folder / "figures";
  std::filesystem::create_directories(figures);
  for (const auto& [name, svg] : page.figure_files()) replace_file(figures / name, svg);
  replace_file(folder / "report.html", page.html());
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(figures)) {
    if (!page.figure_files().contains(entry.path().filename().string()) && is_generated_figure(entry)) {
      std::filesystem::remove(entry.path());
    }
  }
}

}  // namespace
}  // namespace report

void write_report(const std::filesystem::path& folder) {
  try {
    const report::Manifest manifest = report::read_manifest(folder);
    report::publish(manifest.is_validation
                        ? report::validation_page(manifest, folder)
                        : report::run_page(manifest, report::read_run(folder, manifest.swept_keys)),
                    folder);
  } catch (const std::filesystem::filesystem_error& error) {
    throw RuntimeError(
        fmt::format("cannot write the report: {}: {}", error.path1().string(), error.code().message()));
  }
}

}  // namespace twinsgd
