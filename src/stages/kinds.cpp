#include "stages/kinds.hpp"

#include "support/format.hpp"

namespace twinsgd {
namespace {

double read_parameter(const Field& field, ParameterKey::Range range) {
  if (range == ParameterKey::kTrueOrFalse) return field.flag() ? 1 : 0;
  if (range == ParameterKey::kPositive) return field.positive();
  const double number = field.real();
  if (range == ParameterKey::kFromZero && number < 0) field.expected("a number of at least 0", number);
  if (range == ParameterKey::kFromZeroBelowOne && (number < 0 || number >= 1))
    field.expected("a number from 0 to below 1", number);
  return number;
}

}  // namespace

Names keys_of(const StageKinds& kinds, std::string_view only) {
  Names keys = {"kind"};
  for (const StageKind& kind : kinds) {
    for (const ParameterKey& key : kind.keys) {
      if ((only.empty() || same_name(kind.name, only)) && !contains(keys, key.name))
        keys.emplace_back(key.name);
    }
  }
  return keys;
}

const StageKind& kind_in(const Field& field, const StageKinds& kinds, std::size_t usual) {
  if (field && field->text() != nullptr) return field.entry_of(kinds);
  field.expect_keys(field.key());
  return field["kind"] ? field["kind"].entry_of(kinds) : kinds[usual];
}

StageSpec read_kind(const Field& field, const StageKind& kind, bool kind_varies, Method& method) {
  const Names own = keys_of(StageKinds{kind});
  for (const std::string_view key : field.keys_of(field.key())) {
    if (kind_varies || !field[key] || contains(own, key)) continue;
    field[key].fail(formatted(
        "is not a key of \"{}\"; {}, or change {}.kind", kind.name,
        key == "weight_decay" ? "set model.lambda, which is what PyTorch means by it there" : "remove it",
        field.key()));
  }
  Parameters given = kind.defaults;
  std::string text = formatted(" {}={}", field.key(), kind.name);
  for (const ParameterKey& key : kind.keys) {
    if (field[key.name]) given.at[key.index] = read_parameter(field[key.name], key.range);
    text += formatted(" {}={}", key.name, given.at[key.index]);
  }
  if (kind.tune != nullptr) kind.tune(given, method);
  StageSpec spec{kind.make(given), text, kind.tune != nullptr && kind.cost == nullptr, kind.cost};
  if (kind.only_adds_decay) spec.weight_decay = given.at[*kind.only_adds_decay];
  return spec;
}

}  // namespace twinsgd
