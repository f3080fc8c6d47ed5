#include "experiment/compare_spec.hpp"

#include <cmath>

#include "support/format.hpp"

namespace twinsgd {
namespace {

constexpr std::size_t kMostComparedRows = 10'000;

/// A key may be given without its table, as `eta`, where only one swept key ends so.
std::optional<std::size_t> find_swept(const std::vector<std::string>& keys, const std::string& given) {
  const std::string name = canonical_key(given);
  auto found = std::find(keys.begin(), keys.end(), name);
  const auto ends_so = [&](const std::string& key) { return key.ends_with('.' + name); };
  if (found == keys.end() && std::count_if(keys.begin(), keys.end(), ends_so) == 1)
    found = std::find_if(keys.begin(), keys.end(), ends_so);
  return found == keys.end() ? std::nullopt : std::optional<std::size_t>(found - keys.begin());
}

[[noreturn]] void refuse_unswept(const Field& field, const std::string& name,
                                 const std::vector<std::string>& keys) {
  field.fail(
      formatted("names {}, which is not swept; {}", abridged(name),
                keys.empty() ? "add it to [sweep]" : formatted("the swept keys are {}", joined(keys, ", "))));
}

bool is_same_choice(const Value& a, const Value& b) {
  const auto number = [](const Value& value) {
    return value.integer() != nullptr ? double(*value.integer())
           : value.real() != nullptr  ? *value.real()
                                      : NAN;
  };
  if (a.text() != nullptr && b.text() != nullptr) return same_name(*a.text(), *b.text());
  if (a.table() == nullptr || b.table() == nullptr)
    return a.toml() == b.toml() || std::abs(number(a) - number(b)) <= 1e-12 * std::abs(number(a));
  return a.table()->size() == b.table()->size() &&
         std::all_of(a.table()->begin(), a.table()->end(), [&](const auto& entry) {
           return b.find(entry.first) != nullptr && is_same_choice(entry.second, *b.find(entry.first));
         });
}

void read_baseline(const Field& table, const std::string& prefix, const Sweep& sweep, CompareSpec& spec) {
  for (const auto& [name, value] : *table->table()) {
    const Field field = table[name];
    const auto key = find_swept(sweep.keys(), prefix + name);
    if (!key && value.table() == nullptr) refuse_unswept(field, prefix + name, sweep.keys());
    if (!key) {
      read_baseline(field, prefix + name + '.', sweep, spec);
      continue;
    }
    const Value::List& values = sweep.values_of(*key);
    const auto found = std::find_if(values.begin(), values.end(),
                                    [&](const Value& swept) { return is_same_choice(swept, *field); });
    if (found == values.end()) {
      field.fail(formatted("is {}, which matches no point; give one of {}", abridged(value.toml()),
                           abridged(Value(values, value.origin()).toml())));
    }
    spec.baseline[*key] = found - values.begin();
  }
}

Metric read_compared_metric(const Field& root, const Sweep& sweep) {
  const auto swept = find_swept(sweep.keys(), "metrics");
  for (const Value& name : root["case"] ? sweep.values_of(0) : Value::List()) {
    const Value own = with_case(*root, *name.text());
    if (const Field metrics = Field(own, "")["metrics"]; metrics && !swept)
      read_measured_metric(root["compare"]["metric"], read_metrics(metrics));
  }
  // Where they are left to each point, each takes this one too.
  if (!swept && !root["metrics"]) return read_measured_metric(root["compare"]["metric"], all_metrics());
  Metric metric{};

  for (const Value& metrics : swept ? sweep.values_of(*swept) : Value::List{*root["metrics"]})
    metric = read_measured_metric(root["compare"]["metric"], read_metrics(Field(metrics, "metrics")));
  return metric;
}

}  // namespace

std::optional<CompareSpec> read_compare(const Sweep& sweep) {
  const Field root(sweep.base(), "");
  const Field table = root["compare"];
  if (!table) return std::nullopt;
  table.expect_keys("compare");
  if (table["reach"] && !table["metric"])
    table["reach"].fail("needs compare.metric, which says what is to reach it; set that");
  const std::vector<std::string> keys = sweep.keys();
  CompareSpec spec{read_compared_metric(root, sweep), std::vector<bool>(keys.size()), {}};
  if (table["reach"]) spec.reach = table["reach"].real();
  for (const Field& name : table["best_over"] ? table["best_over"].items() : std::vector<Field>()) {
    if (name->text() == nullptr) name.expected("a list of swept keys, in quotes");
    const auto key = find_swept(keys, *name->text());
    if (!key) refuse_unswept(name, *name->text(), keys);
    spec.tuned[*key] = true;
  }
  if (const Field baseline = table["baseline"]) {
    spec.baseline.resize(keys.size());
    if (baseline->table() != nullptr) read_baseline(baseline, "", sweep, spec);
    if (std::none_of(spec.baseline.begin(), spec.baseline.end(),
                     [](const auto& place) { return place.has_value(); }))
      baseline.expected(
          "a table that gives a swept key its value, such as { preconditioner = \"identity\" }");
  }
  std::size_t rows = 1;
  for (std::size_t key = 0; key < keys.size(); ++key)
    rows *= spec.tuned[key] ? 1 : sweep.values_of(key).size();
  if (rows > kMostComparedRows) {
    table["best_over"].fail(
        formatted("leaves {} settings to compare, and the limit is {}; tune more keys, or split the sweep",
                  rows, kMostComparedRows));
  }
  return spec;
}

}  // namespace twinsgd
