#include "experiment/keys.hpp"

#include <algorithm>

#include "models/models.hpp"
#include "schedules/schedules.hpp"
#include "stages/averages.hpp"
#include "stages/optimizers.hpp"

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
  add_new(keys, {"batch", "conjecture", "search", "compare"});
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
      {"compare", {"metric", "best_over", "baseline"}},
      {"conjecture", {"name", "metric", "upper", "lower", "provided"}},
      {"interval", {"from", "to", "scale"}},
      {"schedule", schedule_keys()},
      {"optimizer", keys_of(optimizer_table())},
      {"average", keys_of(average_table())},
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

}  // namespace twinsgd
