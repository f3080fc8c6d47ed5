#include "validate/studies.hpp"

#include "search/search_space.hpp"
#include "support/format.hpp"
#include "theory/claims.hpp"

namespace twinsgd {
namespace {

/// A search sizes its run for a verdict. This many give the ratio to within 1% instead.
constexpr int kWitnessReplicates = 32768;

struct BuiltInFile {
  std::string_view folder, name, text;
};

constexpr BuiltInFile kBuiltInFiles[] = {
#include "studies.inc"
};

std::vector<Study> built_in(std::string_view folder) {
  std::vector<Study> studies;
  for (const BuiltInFile& file : kBuiltInFiles) {
    if (file.folder == folder) studies.push_back({std::string(file.name), std::string(file.text)});
  }
  return studies;
}

std::string in_four_digits(const Value& value) {
  if (value.real() != nullptr) return formatted("{:.4g}", *value.real());
  if (value.list() == nullptr) return value.toml();
  std::vector<std::string> items;
  for (const Value& item : *value.list()) items.push_back(in_four_digits(item));
  return formatted("[{}]", joined(items, ", "));
}

}  // namespace

std::string Study::title() const { return split(text, '\n').at(0).substr(2); }

std::vector<std::string> Study::claims() const {
  return split(split(split(text, '\n').at(1), ':').at(1), ' ');
}

std::vector<Study> all_studies() { return built_in("studies"); }

std::string Witness::stored_instance() const {
  for (const Study& instance : built_in("tightest")) {
    if (instance.name == name()) return instance.text;
  }
  throw std::logic_error(formatted("studies/tightest lacks {}; run scripts/witnesses", name()));
}

Study Witness::study_of(const std::string& instance) const {
  Study study{name() + "-tightest",
              formatted("# Where {}, as {}, is tightest\n# claims: {}\n", claim, form, claim)};
  for (const std::string& line : split(instance, '\n'))
    study.text +=
        (line.starts_with("replicates =") ? formatted("replicates = {}", kWitnessReplicates) : line) + '\n';
  return study;
}

std::string Witness::settings_in(const Study& study) const {
  const Experiment instance = Experiment::from_text(study.text);
  std::vector<std::string> settings;
  for (const auto& entry : searched_keys(Experiment::from_text(ranges.text).document())) {
    const Value* value = &instance.document();
    for (const std::string& key : split(entry.first, '.'))
      value = value != nullptr ? value->find(key) : nullptr;
    if (value != nullptr) settings.push_back(formatted("{} = {}", entry.first, in_four_digits(*value)));
  }
  return joined(settings, ", ");
}

std::vector<Witness> all_witnesses() {
  std::vector<Witness> witnesses;
  for (const Study& ranges : built_in("ranges")) {
    for (const std::string& claim : ranges.claims()) {
      if (claim.empty()) continue;
      witnesses.push_back({claim, "printed", ranges});
      if (has_correction(claim)) witnesses.push_back({claim, "corrected", ranges});
    }
  }
  return witnesses;
}

}  // namespace twinsgd
