#include "experiment/keys.hpp"

#include <algorithm>

#include "experiment/settings.hpp"
#include "models/models.hpp"
#include "schedules/schedules.hpp"
#include "stages/kinds.hpp"

namespace twinsgd {
namespace {

void add_new(Names& keys, const Names& more) {
  for (const std::string_view key : more) {
    if (!contains(keys, key)) keys.push_back(key);
  }
}

Names top_keys() {
  Names keys = {"n",         "steps",     "epochs",       "seed",           "replicates",
                "estimator", "twins",     "target_error", "checkpoints",    "metrics",
                "sampling",  "precision", "start",        "preconditioner", "normalize_preconditioner",
                "schedule",  "model",     "sweep"};
  for (const StageEntry& entry : stage_table()) add_new(keys, entry.keys);
  add_new(keys, {"batch", "neighbour", "quantiles", "influence", "keep_pairs", "conjecture", "search",
                 "compare", "case"});
  return keys;
}

Names schedule_keys() {
  Names keys = {"kind"};
  for (const ScheduleEntry& entry : schedule_table()) add_new(keys, entry.keys);
  return keys;
}

Names model_keys() {
  Names keys = {"kind", "d"};
  for (const ModelEntry& entry : model_table()) add_new(keys, entry.keys);
  return keys;
}

const KeyTables& key_tables() {
  static const KeyTables tables = {
      {"", top_keys()},
      {"compare", {"metric", "best_over", "baseline", "reach"}},
      {"conjecture", {"name", "metric", "upper", "lower", "provided"}},
      {"interval", {"from", "to", "scale"}},
      {"schedule", schedule_keys()},
      {"optimizer", keys_of(optimizer_table())},
      {"average", keys_of(average_table())},
      {"model", model_keys()},
      {"model.data", {"rows", "d", "decay", "label_noise", "seed", "classes", "file", "array"}},
      {"preconditioner",
       {"power", "inexact", "epsilon", "file", "array", "decay", "rotate", "turn", "estimate", "from",
        "shape", "damping", "rank", "points", "every"}},
      {"matrix", {"file", "array", "decay", "rotate", "turn"}},
      {"array", {"file", "array"}},
      {"range", {"from", "to", "count", "scale"}},
  };
  return tables;
}

}  // namespace

const Names& keys_of(std::string_view table) { return key_tables().at(table); }

Names keys_of_kind(std::string_view table, std::string_view kind) {
  if (table != "schedule") return keys_of(table == "optimizer" ? optimizer_table() : average_table(), kind);
  for (const ScheduleEntry& entry : schedule_table()) {
    if (same_name(entry.name, kind)) return entry.keys;
  }
  return {};
}

std::string canonical_key(const std::string& key) { return canonical_key(key, key_tables()); }

std::shared_ptr<const TextSource> experiment_source(std::string name, std::filesystem::path folder) {
  return std::make_shared<TextSource>(TextSource{std::move(name), std::move(folder), &key_tables()});
}

namespace {

struct Default {
  /// `text` is as after `--set key=`.
  Default(std::string dotted_key, const std::string& text)
      : key(std::move(dotted_key)),
        path(split(key, '.')),
        value(parse_setting(text, experiment_source("defaults"))) {}

  std::string key;
  std::vector<std::string> path;
  Value value;
};

/// In the order of model_table().
const std::vector<std::vector<Default>>& defaults_of_models() {
  static const auto all = [] {
    std::vector<std::vector<Default>> parsed(model_table().size());
    for (std::size_t i = 0; i < parsed.size(); ++i) {
      for (const auto& [key, text] : model_table()[i].defaults) parsed[i].emplace_back(key, text);
    }
    return parsed;
  }();
  return all;
}

}  // namespace

Value with_defaults(Value document, const std::function<bool(const std::string&)>& is_swept) {
  static const std::vector<Default> always = {{"seed", "0"},
                                              {"replicates", "auto"},
                                              {"estimator", "auto"},
                                              {"checkpoints", "20"},
                                              {"sampling", OrderKind().name()},
                                              {"precision", "auto"},
                                              {"preconditioner", "identity"},
                                              {"normalize_preconditioner", "false"},
                                              {"schedule.kind", "constant"},
                                              {"model.kind", model_table()[0].name}};
  static const Default usual_start("start", "zero");
  static const Default usual_metrics("metrics", "[stability_H, stability_Pinv, excess_risk]");
  static const Default chosen_twins("twins", "auto");
  static const Default plain_twins("twins", "1");
  static const Default weighted_twins("twins", std::to_string(kUsualTwins));

  const auto swept = [&](const std::string& key) { return is_swept && is_swept(key); };
  const auto fill = [&](const Default& usual) {
    const Value* table = usual.path.size() == 1 ? &document : document.find(usual.path[0]);
    // What should be a table and is not stays as it is, to be refused by its reader.
    if (table != nullptr && (table->table() == nullptr || table->find(usual.path.back()) != nullptr)) return;
    if (swept(usual.key)) return;
    const Value value = usual.value.from((table == nullptr ? document : *table).origin());
    document = document.with(usual.path, &value);
  };
  const auto is = [](const Value* value, std::string_view word) {
    return value != nullptr && value->text() != nullptr &&
           same_name(split(*value->text(), '\n').front(), word);
  };

  for (const Default& usual : always) fill(usual);
  if (const Value* estimator = document.find("estimator"); !swept("estimator"))
    fill(is(estimator, "auto") ? chosen_twins : is(estimator, "plain") ? plain_twins : weighted_twins);
  for (std::size_t i = 0; i < model_table().size(); ++i) {
    if (swept("model.kind") || !is(document.find("model")->find("kind"), model_table()[i].name)) continue;
    for (const Default& usual : defaults_of_models()[i]) fill(usual);
  }
  if (!swept("model.kind")) fill(usual_start);
  if (has_usual_metrics(document)) fill(usual_metrics);
  return document;
}

bool has_usual_metrics(const Value& document) {
  const Field root(document, "");
  const Field kind = root["model"]["kind"], lambda = root["model"]["lambda"];
  const auto is_untuned = [&](const ModelEntry& entry) {
    return !entry.tuned && same_name(entry.name, *kind->text());
  };
  return !root["preconditioner"]["estimate"] &&
         !(lambda && (lambda->real() != nullptr || lambda->integer() != nullptr) && lambda.real() == 0) &&
         !(kind && kind->text() != nullptr && std::ranges::any_of(model_table(), is_untuned));
}

}  // namespace twinsgd
