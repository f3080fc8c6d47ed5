#include "engine/run_json.hpp"

#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "store/csv.hpp"
#include "store/store.hpp"

namespace twinsgd {
namespace {

using Json = nlohmann::ordered_json;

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

/// A side's place here is its id in stores, so these must never move.
constexpr std::array kStoredSides = {Side::kUpper, Side::kLower, Side::kEqual};

int stored_id(Side side) {
  return int(std::find(kStoredSides.begin(), kStoredSides.end(), side) - kStoredSides.begin());
}

Metric metric_with_id(int id) {
  for (int metric = 0; metric < kMetrics; ++metric) {
    if (kMetricTable[metric].stored_id == id) return Metric(metric);
  }
  throw InputError(
      "a shard has a metric that this version does not know; merge it with the version that ran it");
}

Json swept_json(const std::string& text) {
  const Json parsed = Json::parse(text, nullptr, false);
  return parsed.is_number() || parsed.is_boolean() ? parsed : Json(text);
}

}  // namespace

std::string json_of(const Value& value) { return dumped(as_json(value)); }

std::string encode(const RunRecord& record) {
  const RunSummary& summary = record.summary;
  Json json = {{"format_version", kFormatVersion},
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
  if (record.shard) {
    json["shard"] = {{"index", record.shard->index},
                     {"count", record.shard->count},
                     {"experiment", record.identity},
                     {"first_point", record.stretch.first_point},
                     {"end_point", record.stretch.end_point},
                     {"first_replicate", record.stretch.first_replicate},
                     {"end_replicate", record.stretch.end_replicate}};
  }
  if (record.before_auto) json[kBeforeAuto] = true;
  if (summary.comparison) {
    json["compare"] = {{"metric", summary.comparison->metric},
                       {"best_over", summary.comparison->tuned_keys},
                       {"replicates", summary.comparison->replicates}};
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
  json.at("name").get_to(record.name);
  record.config = dumped(json.at("config"));
  json.at("inputs").get_to(record.inputs);
  json.at("swept_keys").get_to(record.summary.swept_keys);
  json.at("points").get_to(record.points);
  json.at("backend").get_to(record.summary.backend);
  json.at("device").get_to(record.summary.device);
  json.at("simulation_seconds").get_to(record.summary.simulation_seconds);
  json.at("pair_steps").get_to(record.summary.pair_steps);
  json.at("stopped").get_to(record.summary.stopped);
  record.shard = {shard.at("index").get<std::size_t>(), shard.at("count").get<std::size_t>()};
  shard.at("experiment").get_to(record.identity);
  shard.at("first_point").get_to(record.stretch.first_point);
  shard.at("end_point").get_to(record.stretch.end_point);
  shard.at("first_replicate").get_to(record.stretch.first_replicate);
  shard.at("end_replicate").get_to(record.stretch.end_replicate);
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

std::string encode(const Description& d) {
  Json facts;
  visit_facts(d.facts, [&](const char* column, const auto& value) { facts[column] = value; });
  Json claims = Json::array();
  for (const ClaimRow& row : d.claims) {
    Json terms = Json::array();
    for (const Term& term : row.bound.terms)
      terms.push_back({stored_id(term.metric), term.coefficient, term.power});
    claims.push_back({row.claim, row.form, stored_id(row.metric), row.checkpoint, stored_id(row.bound.side),
                      row.bound.value, terms, row.bound.unmet});
  }
  Json metrics = Json::array();
  for (const Metric metric : d.metrics) metrics.push_back(stored_id(metric));
  std::string bytes;
  Json::to_cbor({{"point", d.point},
                 {"swept", d.swept},
                 {"fault", d.fault},
                 {"key", d.key},
                 {"facts", facts},
                 {"chunk", d.chunk},
                 {"replicates", d.replicates},
                 {"target_error", d.target_error},
                 {"weighted", d.weighted},
                 {"checkpoints", d.checkpoints},
                 {"metrics", metrics},
                 {"exact", d.exact},
                 {"rounding", d.rounding},
                 {"doubt", d.doubt},
                 {"least_replicates", d.least_replicates},
                 {"rarest_row", d.rarest_row},
                 {"may_be_chaotic", d.may_be_chaotic},
                 {"sums_squares", d.sums_squares},
                 {"stops_apart", d.stops_apart},
                 {"first_look", d.first_look},
                 {"supported", d.supported},
                 {"safe_step", d.safe_step},
                 {"claims", claims},
                 {"warnings", d.warnings}},
                bytes);
  return bytes;
}

Description decode_description(const std::string& bytes) {
  const Json json = Json::from_cbor(bytes);
  Description d;
  json.at("point").get_to(d.point);
  json.at("swept").get_to(d.swept);
  json.at("fault").get_to(d.fault);
  json.at("key").get_to(d.key);
  visit_facts(d.facts,
              [&](const char* column, auto& value) { value = json.at("facts").value(column, value); });
  json.at("chunk").get_to(d.chunk);
  json.at("replicates").get_to(d.replicates);
  json.at("target_error").get_to(d.target_error);
  json.at("weighted").get_to(d.weighted);
  json.at("checkpoints").get_to(d.checkpoints);
  for (const Json& id : json.at("metrics")) d.metrics.push_back(metric_with_id(id));
  json.at("exact").get_to(d.exact);
  json.at("warnings").get_to(d.warnings);
  d.rounding = json.value("rounding", d.rounding);
  d.doubt = json.value("doubt", d.doubt);
  d.least_replicates = json.value("least_replicates", d.least_replicates);
  d.may_be_chaotic = json.value("may_be_chaotic", d.may_be_chaotic);
  d.sums_squares = json.value("sums_squares", d.sums_squares);
  d.stops_apart = json.value("stops_apart", d.stops_apart);
  d.first_look = json.value("first_look", d.first_look);
  d.supported = json.value("supported", d.supported);
  d.safe_step = json.value("safe_step", d.safe_step);
  d.rarest_row = json.value("rarest_row", d.rarest_row);
  for (const Json& row : json.at("claims")) {
    Bound bound{kStoredSides.at(row.at(4)), row.at(5).get<double>(), {}, row.at(7).get<std::string>()};
    for (const Json& term : row.at(6))
      bound.terms.push_back({metric_with_id(term.at(0)), term.at(1).get<double>(), term.at(2).get<double>()});
    d.claims.push_back({row.at(0).get<std::string>(), row.at(1).get<std::string>(), metric_with_id(row.at(2)),
                        row.at(3).get<std::size_t>(), std::move(bound)});
  }
  return d;
}

std::string InspectionJson::add(const std::vector<std::string>& swept_keys, const PointResult& point) {
  Json row = {{"point", point.point}};
  for (std::size_t i = 0; i < swept_keys.size(); ++i) row[swept_keys[i]] = swept_json(point.swept[i]);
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
