#include "engine/run_json.hpp"

#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "store/csv.hpp"

namespace twinsgd {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kRunFormat = 1;

std::string dumped(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json as_json(const Value& value) {
  if (value.boolean() != nullptr) return *value.boolean();
  if (value.integer() != nullptr) return *value.integer();
  if (value.real() != nullptr) return *value.real();
  if (value.text() != nullptr) return *value.text();
  Json json = value.list() != nullptr ? Json::array() : Json::object();
  if (value.list() != nullptr) {
    for (const Value& item : *value.list()) json.push_back(as_json(item));
  } else if (value.table() != nullptr) {
    for (const auto& [key, item] : *value.table()) json[key] = as_json(item);
  }
  return json;
}

/// Whole numbers as integers, and no value as null.
Json cell_json(double number) {
  if (!std::isfinite(number)) return nullptr;
  return std::abs(number) < 1e15 && number == std::floor(number) ? Json(std::int64_t(number)) : Json(number);
}
Json cell_json(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json swept_json(const std::string& text) {
  const Json parsed = Json::parse(text, nullptr, false);
  return parsed.is_number() || parsed.is_boolean() ? parsed : Json(text);
}

}  // namespace

std::string json_of(const Value& value) { return dumped(as_json(value)); }

std::string encode(const RunRecord& record) {
  const RunSummary& summary = record.summary;
  Json json = {{"format_version", kRunFormat},
               {"version", version()},
               {"name", record.name},
               {"config", Json::parse(record.config)},
               {"inputs", record.inputs},
               {"swept_keys", summary.swept_keys},
               {"points", record.points},
               {"backend", summary.backend},
               {"device", summary.device},
               {"simulation_seconds", summary.simulation_seconds},
               {"pair_steps", summary.pair_steps},
               {"stopped", summary.stopped},
               {"warnings", summary.warnings}};
  if (!summary.tables.empty()) json["tables"] = summary.tables;
  if (record.shard) {
    json["shard"] = {{"index", record.shard->index},
                     {"count", record.shard->count},
                     {"experiment", record.identity},
                     {"first_point", record.stretch.first_point},
                     {"end_point", record.stretch.end_point},
                     {"first_replicate", record.stretch.first_replicate},
                     {"end_replicate", record.stretch.end_replicate}};
  }
  if (summary.comparison) {
    json["compare"] = {{"metric", summary.comparison->metric},
                       {"best_over", summary.comparison->tuned_keys},
                       {"replicates", summary.comparison->replicates}};
    if (summary.comparison->has_reach()) json["compare"]["reach"] = summary.comparison->reach;
  } else if (!record.kept_comparison.empty()) {
    json["compare"] = Json::parse(record.kept_comparison);
  }
  if (record.studies) json["studies"] = Json::array();
  for (const auto& [name, title] : record.studies.value_or(RunRecord::Studies()))
    json["studies"].push_back({{"name", name}, {"title", title}, {"folder", "studies/" + name}});
  return dumped(json);
}

RunRecord decode_run(const std::string& text) {
  const Json json = Json::parse(text);
  const Json& shard = json.at("shard");
  RunRecord record;
  record.name = json.at("name");
  record.config = dumped(json.at("config"));
  json.at("inputs").get_to(record.inputs);
  record.summary = {.folder = {},
                    .swept_keys = json.at("swept_keys"),
                    .backend = json.at("backend"),
                    .device = json.at("device"),
                    .stopped = json.at("stopped"),
                    .simulation_seconds = json.at("simulation_seconds"),
                    .pair_steps = json.at("pair_steps"),
                    .warnings = {}};
  record.points = json.at("points");
  record.shard = {shard.at("index"), shard.at("count")};
  record.identity = shard.at("experiment");
  record.stretch = {shard.at("first_point"), shard.at("end_point"), shard.at("first_replicate"),
                    shard.at("end_replicate")};
  return record;
}

bool asks_to_compare(const RunRecord& record) { return Json::parse(record.config).contains("compare"); }

std::string comparison_in(const std::string& json, const RunRecord& record) {
  if (!tells_of_finished(json, record)) return {};
  const Json old = Json::parse(json);
  return old.contains("compare") && old.at("device") == record.summary.device ? dumped(old.at("compare"))
                                                                              : "";
}

bool tells_of_finished(const std::string& json, const RunRecord& record) {
  Json old = Json::parse(json, nullptr, false);
  Json now = Json::parse(encode(record));
  if (!old.is_object() || old["stopped"] != false || old["config"] != now["config"] ||
      old["shard"] != now["shard"])
    return false;
  return std::all_of(record.inputs.begin(), record.inputs.end(), [&](const auto& input) {
    return old["inputs"].value(input.first, input.second) == input.second;
  });
}

std::string InspectionJson::add(const std::vector<std::string>& swept_keys, const PointResult& point) {
  Json row = {{"point", point.point}};
  for (std::size_t i = 0; i < swept_keys.size(); ++i)
    row[swept_keys[i]] = swept_keys[i] == "case" ? Json(point.swept[i]) : swept_json(point.swept[i]);
  row["status"] = name_of(point.status);
  row["reason"] = cell_json(point.reason);
  visit_facts(point.facts, [&](const char* column, const auto& value) { row[column] = cell_json(value); });
  std::string text = std::exchange(begun_, true) ? "," : "{\n  \"points\": [";
  std::istringstream lines(dumped(row));
  for (std::string line; std::getline(lines, line);) text.append("\n    ").append(line);
  return text;
}

std::string InspectionJson::end() const { return begun_ ? "\n  ]\n}\n" : "{\n  \"points\": []\n}\n"; }

std::string Inspection::json() const {
  InspectionJson writer;
  std::string text;
  for (const PointResult& point : points) text += writer.add(swept_keys, point);
  return text + writer.end();
}

}  // namespace twinsgd
