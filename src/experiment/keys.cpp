#include "experiment/keys.hpp"

#include <algorithm>

#include "experiment/method_settings.hpp"
#include "models/models.hpp"
#include "schedules/schedules.hpp"

namespace twinsgd {
namespace {

void add_new(Names& keys, const Names& more) {
  for (const std::string_view key : more) {
    if (!contains(keys, key)) keys.push_back(key);
  }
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
      {"", {"n",         "steps",      "epochs",       "seed",           "replicates",
            "estimator", "twins",      "target_error", "checkpoints",    "metrics",
            "sampling",  "precision",  "start",        "preconditioner", "normalize_preconditioner",
            "schedule",  "model",      "sweep",        "optimizer",      "average",
            "batch",     "conjecture", "search",       "compare"}},
      {"compare", {"metric", "best_over", "baseline"}},
      {"conjecture", {"name", "metric", "upper", "lower", "provided"}},
      {"interval", {"from", "to", "scale"}},
      {"schedule", schedule_keys()},
      {"optimizer", parameter_keys<RuleKind>()},
      {"average", parameter_keys<AverageKind>()},
      {"model", model_keys()},
      {"model.data", {"rows", "d", "decay", "label_noise", "seed", "file", "array"}},
      {"preconditioner", {"power", "inexact", "epsilon", "file", "array", "decay", "rotate", "turn"}},
      {"matrix", {"file", "array", "decay", "rotate", "turn"}},
      {"array", {"file", "array"}},
      {"range", {"from", "to", "count", "scale"}},
  };
  return tables;
}

}  // namespace

const Names& keys_of(std::string_view table) { return key_tables().at(table); }

std::string canonical_key(const std::string& key) { return canonical_key(key, key_tables()); }

std::shared_ptr<const TextSource> experiment_source(std::string name, std::filesystem::path folder) {
  return std::make_shared<TextSource>(TextSource{std::move(name), std::move(folder), &key_tables()});
}

}  // namespace twinsgd
