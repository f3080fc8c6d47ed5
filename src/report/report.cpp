#include "report/report.hpp"

#include "experiment/settings.hpp"
#include "report/page.hpp"
#include "report/text.hpp"
#include "support/format.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

/// In this order, an interruption never leaves a page that links to a missing figure.
void publish(const report::Page& page, OutputFolder& folder) {
  std::vector<std::string> names = {"report.html"};
  for (const auto& figure : page.figure_files()) names.push_back("figures/" + figure.first);
  folder.require_free(names);
  for (const auto& [name, svg] : page.figure_files()) folder.replace("figures/" + name, svg);
  folder.replace("report.html", page.html());
  std::error_code no_figures;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path() / "figures", no_figures)) {
    const std::string name = entry.path().filename();
    if (name.ends_with(".svg") && !page.figure_files().contains(name)) folder.remove("figures/" + name);
  }
}

}  // namespace

std::vector<std::string> possible_figures(const std::vector<std::string>& swept_keys,
                                          const std::string& prefix) {
  std::vector<std::string> views = {"", "-quantiles", "-influence", "-pairs"};
  if (!swept_keys.empty()) views.insert(views.end(), {"-compared", "-heat-map"});
  for (const std::string& key : swept_keys) views.insert(views.end(), {"-vs-" + key, "-by-" + key});
  std::vector<std::string> names = {"figures/" + prefix + "lemma-5.2.svg",
                                    "figures/" + prefix + "theorem-5.1.svg"};
  for (const std::string& key : swept_keys)
    names.push_back(formatted("figures/{}.svg", report::file_stem(formatted("{}steps-vs-{}", prefix, key))));
  for (const std::string_view metric : metric_names()) {
    for (const std::string& view : views)
      names.push_back(
          formatted("figures/{}.svg", report::file_stem(formatted("{}{}{}", prefix, metric, view))));
  }
  return names;
}

void write_report(OutputFolder& output) {
  const std::filesystem::path& folder = output.path();
  try {
    const report::Manifest manifest = report::read_manifest(folder);
    publish(manifest.is_validation ? report::validation_page(manifest, folder)
                                   : report::run_page(manifest, folder),
            output);
  } catch (const std::filesystem::filesystem_error& error) {
    throw RuntimeError(
        formatted("cannot write the report: {}: {}", error.path1().string(), error.code().message()));
  }
}

}  // namespace twinsgd
