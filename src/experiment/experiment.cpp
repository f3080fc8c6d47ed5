#include "twinsgd/experiment.hpp"

#include "experiment/sweep.hpp"
#include "support/format.hpp"
#include "support/hash.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

constexpr std::size_t kLargestExperimentFile = 16 << 20;

}  // namespace

Experiment::Experiment(std::string name, Value document)
    : name_(std::move(name)), document_(std::make_shared<Value>(std::move(document))) {}

std::string read_experiment_file(const std::filesystem::path& path) {
  return read_text(path, kLargestExperimentFile);
}

Experiment Experiment::from_file(const std::filesystem::path& path) {
  return from_contents(read_experiment_file(path), path);
}

Experiment Experiment::from_contents(const std::string& toml, const std::filesystem::path& path) {
  const auto source = experiment_source(path.string(), path.parent_path());
  return {path.stem().string(), with_flat_sweep(parse_toml(toml, source))};
}

Experiment Experiment::from_text(const std::string& toml, const std::string& name) {
  return {name, with_flat_sweep(parse_toml(toml, experiment_source(name)))};
}

Experiment Experiment::with_document(Value document) const {
  Experiment changed = *this;
  changed.document_ = std::make_shared<Value>(std::move(document));
  return changed;
}

Experiment& Experiment::set(const std::string& key, const std::string& value) {
  const std::string name = canonical_key(key);
  if (name.empty() || split(name, '.').size() > 8) {
    throw InputError(
        formatted("--set: \"{}\" is not a key; write KEY=VALUE, as in schedule.eta=0.1", abridged(key)));
  }
  const Value parsed = parse_setting(value, experiment_source("--set"));
  Value changed = *document_;
  if (name.starts_with("sweep.")) {
    changed = changed.with({"sweep", name.substr(6)}, &parsed);
  } else if (name == "sweep") {
    changed = with_flat_sweep(changed.with({name}, &parsed));
  } else {
    // A key that is set here is no longer swept or set by a case, which would silently undo it.
    changed = name == "schedule.kind" ? with_kind(changed, "schedule", parsed, "--set")
                                      : with_setting(changed, name, parsed);
    changed = without_in_cases(changed.with({"sweep", name}, nullptr), name);
    if (name == "steps" || name == "epochs")
      changed = changed.with({"sweep", "steps"}, nullptr).with({"sweep", "epochs"}, nullptr);
  }
  document_ = std::make_shared<Value>(std::move(changed));
  return *this;
}

Experiment& Experiment::attach(const std::string& name, Array matrix) {
  return attach(name, std::move(matrix), {});
}

Experiment& Experiment::attach(const std::string& name, Array features, std::vector<std::string> labels,
                               std::vector<std::string> column_names) {
  return attach(name, std::move(features), std::move(labels), std::move(column_names), {});
}

Experiment& Experiment::attach(const std::string& name, Array features, std::vector<std::string> labels,
                               std::vector<std::string> column_names, Categories categories) {
  if (features.values.empty() || features.values.size() != features.rows * features.columns) {
    throw InputError(formatted("{} has {} numbers for {} x {} entries; it must be full and not empty", name,
                               features.values.size(), features.rows, features.columns));
  }
  std::string hash = formatted("{}x{}", features.rows, hash_of(bytes_of(features.values)));
  if (!labels.empty())
    hash += hash_of(formatted("{}\n\n{}", joined(labels, "\n"), joined(column_names, "\n")));
  for (const auto& [column, words] : categories) {
    for (const std::string& word : words) hash = hash_of(formatted("{} {} {}", hash, column, word));
  }
  attachments_[name] = std::make_shared<Attachment>(Attachment{
      {std::move(features), std::move(labels), std::move(column_names), std::move(categories)}, {}, hash});
  return *this;
}

}  // namespace twinsgd
