#include "experiment/method_settings.hpp"

#include <span>

#include "document/store_text.hpp"
#include "schedules/schedules.hpp"
#include "support/format.hpp"

namespace twinsgd {
namespace {

/// What an entry of a table says of its parameters.
struct ParameterList {
  const char* name;
  Parameters defaults;
  std::span<const ParameterKey> keys;

  bool has(std::string_view key) const {
    return std::any_of(keys.begin(), keys.end(), [&](const ParameterKey& own) { return own.name == key; });
  }
};

template <class Kind>
ParameterList parameters_of(Kind kind) {
  return kind.visit([]<class Entry>(Entry) {
    return ParameterList{Entry::kName, Entry::kDefaults, Entry::kKeys};
  });
}

double read_parameter(const Field& field, ParameterKey::Range range) {
  if (range == ParameterKey::kTrueOrFalse) return field.flag() ? 1 : 0;
  if (range == ParameterKey::kPositive) return field.positive();
  const double number = field.real();
  if (number < 0 || number >= 1) field.expected("a number from 0 to below 1", number);
  return number;
}

/// The field is a kind's name, or a table of its kind and keys. Of entries with one name, the last has the
/// keys.
template <class Kind>
void read_entry(const Field& field, const char* table, Kind usual, bool kind_varies, Kind& kind,
                Parameters& parameters) {
  if (field && field->text() == nullptr) field.expect_keys(table);
  const Field named = field && field->text() != nullptr ? field : field["kind"];
  const std::string_view name = named ? names_of<Kind>()[named.choice(names_of<Kind>())] : usual.name();
  for (const Kind entry : Kind::all()) kind = entry.name() == name ? entry : kind;
  const ParameterList own = parameters_of(kind);
  for (const std::string_view key : keys_of(table)) {
    if (!kind_varies && key != "kind" && field[key] && !own.has(key))
      field[key].fail(formatted("is not a key of \"{}\"; remove it, or change {}.kind", own.name, table));
  }
  parameters = own.defaults;
  for (const ParameterKey& key : own.keys) {
    if (field[key.name]) parameters.at[key.index] = read_parameter(field[key.name], key.range);
  }
}

template <class Kind>
std::string entry_text(const char* table, Kind kind, const Parameters& parameters) {
  if (kind == Kind()) return {};
  std::string text = formatted(" {}={}", table, kind.name());
  for (const ParameterKey& key : parameters_of(kind).keys)
    text += setting_text(key.name, parameters.at[key.index], NAN);
  return text;
}

template <class Kind>
Names keys_of_named(std::string_view name) {
  Names keys;
  for (const Kind kind : Kind::all()) {
    if (!same_name(kind.name(), name)) continue;
    for (const ParameterKey& key : parameters_of(kind).keys) keys.emplace_back(key.name);
  }
  return keys;
}

}  // namespace

Names keys_of_kind(std::string_view table, std::string_view kind) {
  if (table == "optimizer") return keys_of_named<RuleKind>(kind);
  if (table == "average") return keys_of_named<AverageKind>(kind);
  for (const ScheduleEntry& entry : schedule_table()) {
    if (same_name(entry.name, kind)) return entry.keys;
  }
  return {};
}

OrderKind read_order(const Field& root) {
  return OrderKind::all()[root["sampling"].choice(names_of<OrderKind>())];
}

u32 read_batch(const Field& root) { return u32(root["batch"].count(1, kLargestSample, 1)); }

Method read_method(const Field& root, bool kind_varies) {
  Method method;
  method.order = read_order(root);
  method.batch = read_batch(root);
  read_entry(root["optimizer"], "optimizer", RuleKind(), kind_varies, method.rule, method.rule_parameters);
  if (method.rule.is<Momentum>() && method.rule_parameters.at[Momentum::kMomentum] == 0) method.rule = Sgd{};
  const AverageKind usual = root["average"]["decay"] ? AverageKind(ExponentialAverage{}) : AverageKind();
  read_entry(root["average"], "average", usual, false, method.average, method.average_parameters);
  return method;
}

std::string store_text(const Method& method) {
  return (method.order == OrderKind() ? "" : formatted(" {}", method.order.name())) +
         setting_text("batch", method.batch, 1) +
         entry_text("optimizer", method.rule, method.rule_parameters) +
         entry_text("average", method.average, method.average_parameters);
}

}  // namespace twinsgd
