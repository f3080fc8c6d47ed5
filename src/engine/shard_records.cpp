// A shard's description of each of its points, for a merge. The members' names are the stored keys, and a
// key that a release did not write keeps its default.
#include <nlohmann/json.hpp>
#include "engine/run_json.hpp"
#include "store/schema.hpp"

namespace twinsgd {

/// A side's place here is its id in stores, so these must never move.
constexpr std::array kStoredSides = {Side::kUpper, Side::kLower, Side::kEqual};

void to_json(nlohmann::json& json, Side side) {
  json = std::ranges::find(kStoredSides, side) - kStoredSides.begin();
}
void from_json(const nlohmann::json& json, Side& side) { side = kStoredSides.at(json); }

void to_json(nlohmann::json& json, Metric metric) { json = stored_id(metric); }
void from_json(const nlohmann::json& json, Metric& metric) {
  const auto* const entry = std::ranges::find(kMetricTable, json.get<int>(), &MetricEntry::stored_id);
  if (entry == kMetricTable.end())
    throw InputError(
        "a shard has a metric that this version does not know; merge it with the version that ran it");
  metric = Metric(entry - kMetricTable.begin());
}

void to_json(nlohmann::json& json, const Facts& facts) {
  visit_facts(facts, [&](const char* column, const auto& value) { json[column] = value; });
}
void from_json(const nlohmann::json& json, Facts& facts) {
  visit_facts(facts, [&](const char* column, auto& value) { value = json.value(column, value); });
}

// There are many of these, so they are lists.
void to_json(nlohmann::json& json, const Term& term) { json = {term.metric, term.coefficient, term.power}; }
void from_json(const nlohmann::json& json, Term& term) { term = {json.at(0), json.at(1), json.at(2)}; }

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MeasuredFormula, text, names, metrics)

void to_json(nlohmann::json& json, const ClaimRow& row) {
  json = {row.claim,      row.form,        row.metric,      row.checkpoint,
          row.bound.side, row.bound.value, row.bound.terms, row.bound.unmet};
  if (!row.bound.formula.metrics.empty()) json.push_back(row.bound.formula);
}
void from_json(const nlohmann::json& json, ClaimRow& row) {
  row = {json.at(0), json.at(1), json.at(2), json.at(3), {json.at(4), json.at(5), json.at(6), json.at(7)}};
  if (json.size() > 8) row.bound.formula = json.at(8);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Description, chunk, replicates, first_look, target_error,
                                                weighted, doubt, least_replicates, rarest_row, may_be_chaotic,
                                                may_be_singular, sums_squares, supported, safe_step, key,
                                                checkpoints, metrics, point, swept, fault, facts, in_f32,
                                                stops_apart, exact, rounding, claims, warnings)

std::string encode(const Description& description) {
  std::string bytes;
  nlohmann::json::to_cbor(description, bytes);
  return bytes;
}

Description decode_description(const std::string& bytes) {
  nlohmann::json json = nlohmann::json::from_cbor(bytes);
  // Format 1 has only the column of points.csv.
  json.emplace("in_f32", json.at("facts").at("precision") == "f32");
  return json;
}

}  // namespace twinsgd
