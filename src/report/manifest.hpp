// Reads run.json, the description of an output folder.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace twinsgd::report {

/// Names with their values, both plain text.
using LabelledTexts = std::vector<std::pair<std::string, std::string>>;

struct Study {
  std::string name, title;
  std::filesystem::path folder;  ///< relative, and inside the output folder
};

struct Manifest {
  std::string name;
  LabelledTexts provenance;  ///< version, back end, cost and input files
  LabelledTexts config;      ///< by dotted key
  std::vector<std::string> swept_keys, warnings;
  std::string compared_metric;  ///< empty unless the folder has a ranking
  std::vector<std::string> tuned_keys;
  std::string reach;                ///< Of its [compare], if it has one.
  std::vector<std::string> tables;  ///< Those about single pairs.
  bool is_validation = false;
  std::vector<Study> studies;
};

Manifest read_manifest(const std::filesystem::path& folder);

}  // namespace twinsgd::report
