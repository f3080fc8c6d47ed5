#include "tests/support/reference.hpp"

#include <nlohmann/json.hpp>

#include "tests/support/harness.hpp"

namespace twinsgd::test {
namespace {

// Built in, so that the test program needs no file beside it on a GPU machine.
constexpr const char* kExactJson =
#include "exact.inc"
    ;
constexpr const char* kOptimizersJson =
#include "optimizers.inc"
    ;
ReferenceCase common_part(const std::string& name, const nlohmann::json& json) {
  ReferenceCase result{name, Experiment::from_text(""), {}};
  Experiment& experiment = result.experiment;
  for (const char* key : {"n", "start", "sampling", "preconditioner"})
    experiment.set(key, json.at(key).dump());
  for (const std::string key : {"schedule", "optimizer", "average", "batch"}) {
    const nlohmann::json given = json.value(key, nlohmann::json::object());
    if (!given.is_object()) experiment.set(key, given.dump());
    for (auto item = given.begin(); given.is_object() && item != given.end(); ++item)
      experiment.set((key + '.').append(item.key()), item->dump());
  }
  std::vector<u64> times;
  for (const auto& [t, values] : json.at("at").items()) {
    auto& exact = result.at[times.emplace_back(std::stoull(t))] = values.get<std::map<std::string, double>>();
    exact["loss_stability"] = exact.at("generalization_gap");  // Eq. 3
  }
  experiment.set("steps", std::to_string(result.at.rbegin()->first))
      .set("checkpoints", nlohmann::json(times).dump());
  experiment.set("metrics", kAllMetrics);
  return result;
}

std::vector<ReferenceCase> cases_in(const char* text) {
  const auto json = nlohmann::json::parse(text);
  std::vector<ReferenceCase> cases;
  for (const auto& entry : json.at("quadratic")) {
    Experiment& experiment = cases.emplace_back(common_part(entry.at("name"), entry)).experiment;
    for (const std::string key : {"H", "Sigma", "alpha"})
      experiment.set("model." + key, entry.at(key).dump());
  }
  for (const std::string kind : {"logistic", "least-squares"}) {
    for (const auto& entry : json.value(kind, nlohmann::json::array())) {
      Array rows{entry.at("rows").size(), entry.at("rows").at(0).size(), {}};
      for (const auto& row : entry.at("rows")) rows.values.insert(rows.values.end(), row.begin(), row.end());
      std::vector<std::string> labels;
      for (const auto& label : entry.at("labels")) labels.push_back(label.dump());
      Experiment& experiment = cases.emplace_back(common_part(entry.value("name", kind), entry)).experiment;
      experiment.attach("pool", rows, labels)
          .set("model", "{ data = { array = 'pool' } }")
          .set("model.kind", kind);
      experiment.set("model.lambda", entry.at("lambda").dump());
    }
  }
  return cases;
}

}  // namespace

std::vector<ReferenceCase> reference_cases() { return cases_in(kExactJson); }
std::vector<ReferenceCase> optimizer_cases() { return cases_in(kOptimizersJson); }

}  // namespace twinsgd::test
