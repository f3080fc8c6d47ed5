// [[case]]: named settings that go together.
#include "experiment/sweep.hpp"
#include "support/format.hpp"

namespace twinsgd {

Value::Table settings_of_case(const Value& table) { return dotted_entries(table.with({"name"}, nullptr)); }

Value::List case_names(const Field& cases) {
  Value::List names;
  for (const Field& table : cases.items()) {
    if (table->table() == nullptr) cases.expected("tables, each headed [[case]]");
    const Field name = table["name"];
    if (!name || name->text() == nullptr || name->text()->empty()) name.expected("a name in quotes");
    if (std::ranges::any_of(names,
                            [&](const Value& other) { return same_name(*other.text(), *name->text()); }))
      name.fail(formatted("is {} in two cases; rename one", name->toml()));
    const Value keys = table->with({"name"}, nullptr);
    const Field settings(keys, "case");
    settings.expect_keys("");
    for (const char* key : {"replicates", "case", "sweep", "compare", "search"}) {
      if (settings[key]) settings[key].fail("cannot differ between cases; set it once, above the tables");
    }
    names.push_back(*name);
  }
  if (names.empty()) cases.expected("at least one table");
  return names;
}

Value with_case(const Value& document, const std::string& name) {
  Value changed = document.with({"case"}, nullptr);
  for (const Field& table : Field(document, "")["case"].items()) {
    if (*table["name"]->text() != name) continue;
    for (const auto& [key, value] : settings_of_case(*table)) changed = with_choice(changed, key, value);
  }
  return changed;
}

Value without_in_cases(const Value& document, const std::string& key) {
  const Field cases = Field(document, "")["case"];
  if (!cases || key == "name") return document;
  Value::List tables;
  for (const Field& table : cases.items()) tables.push_back(table->with(split(key, '.'), nullptr));
  const Value list(std::move(tables), cases->origin());
  return document.with({"case"}, &list);
}

}  // namespace twinsgd
