// An experiment file, or the same keys built in code. docs/configuration.md lists them.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "twinsgd/array.hpp"

namespace twinsgd {

class Value;
struct Attachment;

/// The text of an experiment file, in UTF-8.
std::string read_experiment_file(const std::filesystem::path& path);

class Experiment {
 public:
  static Experiment from_file(const std::filesystem::path& path);
  /// As from_file(path), if that file held `toml`.
  static Experiment from_contents(const std::string& toml, const std::filesystem::path& path);
  /// `name` stands for the file in messages. Paths are relative to the working directory.
  static Experiment from_text(const std::string& toml, const std::string& name = "experiment");

  /// As `--set KEY=VALUE`: a dotted key, and a TOML value or bare text.
  Experiment& set(const std::string& key, const std::string& value);

  /// Holds a matrix under `name`. The value `{ array = "name" }` then stands for it, in a sweep too.
  Experiment& attach(const std::string& name, Array matrix);
  /// The same for a data set, with one label or target for each row.
  Experiment& attach(const std::string& name, Array features, std::vector<std::string> labels,
                     std::vector<std::string> column_names = {});
  /// The same with categorical columns, which model.categorical can code.
  Experiment& attach(const std::string& name, Array features, std::vector<std::string> labels,
                     std::vector<std::string> column_names, Categories categories);

  const std::string& name() const { return name_; }
  /// The parsed keys and the attached arrays, for the library's own use.
  const Value& document() const { return *document_; }
  const auto& attachments() const { return attachments_; }
  Experiment with_document(Value document) const;

 private:
  Experiment(std::string name, Value document);

  std::string name_;
  std::shared_ptr<const Value> document_;
  std::map<std::string, std::shared_ptr<const Attachment>> attachments_;
};

}  // namespace twinsgd
