#include "report/manifest.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "report/csv_reader.hpp"
#include "report/text.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd::report {
namespace {

using Json = nlohmann::json;

Json parse_json(const std::filesystem::path& file) {
  data::Input input = open_required(file);
  const std::string_view text = input.peek(SIZE_MAX);
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    const std::string_view before = text.substr(0, error.byte - 1);
    reject_file(file, 1 + std::count(before.begin(), before.end(), '\n'), "this is not valid JSON");
  } catch (const Json::out_of_range&) {
    reject_file(file, 0, "a number is out of range");
  }
}

/// Writes a value much as an experiment file would, and stops early: a matrix may have millions of entries.
void describe_json(const Json& value, std::string& out) {
  if (value.is_string()) {
    out += value.get_ref<const std::string&>();
  } else if (value.is_number() || value.is_boolean()) {
    out += value.is_number_float() ? number(value.get<double>(), 10) : value.dump();
  } else if (value.is_structured()) {
    out += value.is_array() ? "[" : "{ ";
    for (auto item = value.begin(); item != value.end(); ++item) {
      if (item != value.begin()) out += ", ";
      if (out.size() > 400) {
        out += "…";
        break;
      }
      if (value.is_object()) out += item.key() + " = ";
      describe_json(*item, out);
    }
    out += value.is_array() ? "]" : " }";
  }
}

std::string json_text(const Json& value) {
  std::string text;
  describe_json(value, text);
  return text;
}

const Json& json_member(const Json& object, const char* key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

std::vector<std::string> string_list(const Json& root, const char* key, const std::filesystem::path& file) {
  const Json& list = json_member(root, key);
  if (list.is_null()) return {};
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), std::mem_fn(&Json::is_string))) {
    reject_file(file, 0, "'" + std::string(key) + "' should be a list of strings");
  }
  return list.get<std::vector<std::string>>();
}

LabelledTexts provenance_facts(const Json& root) {
  LabelledTexts facts;
  for (const auto& [key, name] : {std::pair{"version", "twinsgd version"},
                                  {"backend", "back end"},
                                  {"device", "device"},
                                  {"simulation_seconds", "seconds of simulation"},
                                  {"pair_steps", "pair-steps"}}) {
    const Json& value = json_member(root, key);
    const std::string text = value.is_number() ? number(value.get<double>()) : json_text(value);
    if (!text.empty()) facts.emplace_back(name, text);
  }
  const Json& inputs = json_member(root, "inputs");
  for (auto input = inputs.begin(); inputs.is_object() && input != inputs.end(); ++input) {
    facts.emplace_back("input file", input.key() + " (hash " + json_text(*input) + ")");
  }
  return facts;
}

LabelledTexts config_facts(const Json& config) {
  LabelledTexts facts;
  for (auto entry = config.begin(); config.is_object() && entry != config.end(); ++entry) {
    if (!entry->is_object()) {
      facts.emplace_back(entry.key(), json_text(*entry));
      continue;
    }
    for (auto inner = entry->begin(); inner != entry->end(); ++inner) {
      facts.emplace_back(entry.key() + "." + inner.key(), json_text(*inner));
    }
  }
  return facts;
}

Study study_of(const Json& entry, const std::filesystem::path& file) {
  Study study{json_text(json_member(entry, "name")), json_text(json_member(entry, "title")),
              json_text(json_member(entry, "folder"))};
  const std::filesystem::path normal = study.folder.lexically_normal();
  if (study.name.empty() || normal.empty() || normal.is_absolute() || *normal.begin() == "..") {
    reject_file(file, 0, "each study needs a 'name', and a 'folder' inside this one");
  }
  return study;
}

}  // namespace

Manifest read_manifest(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / "run.json";
  std::error_code ignored;
  if (!std::filesystem::exists(file, ignored)) {
    throw InputError(file.string() +
                     ": there is no such file. Give the output folder of a run, merge or validate command.");
  }
  const Json root = parse_json(file);
  if (!root.is_object()) reject_file(file, 1, "the file should hold a JSON object");

  Manifest manifest;
  manifest.name = json_text(json_member(root, "name"));
  manifest.provenance = provenance_facts(root);
  manifest.config = config_facts(json_member(root, "config"));
  manifest.swept_keys = string_list(root, "swept_keys", file);
  manifest.warnings = string_list(root, "warnings", file);
  manifest.compared_metric = json_text(json_member(json_member(root, "compare"), "metric"));
  manifest.tuned_keys = string_list(json_member(root, "compare"), "best_over", file);
  manifest.reach = json_text(json_member(json_member(root, "compare"), "reach"));
  manifest.tables = string_list(root, "tables", file);
  const Json& studies = json_member(root, "studies");
  manifest.is_validation = !studies.is_null();
  if (manifest.is_validation && !studies.is_array()) reject_file(file, 0, "'studies' should be a list");
  for (const Json& entry : studies) manifest.studies.push_back(study_of(entry, file));
  return manifest;
}

}  // namespace twinsgd::report
