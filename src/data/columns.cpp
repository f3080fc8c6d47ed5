#include "data/columns.hpp"

#include <algorithm>
#include <utility>

#include "data/limits.hpp"
#include "data/suspects.hpp"
#include "data/words.hpp"
#include "support/contains.hpp"

namespace twinsgd::data {
namespace {

std::size_t find_column(std::string_view source, const Columns& columns, const ColumnRef& ref,
                        std::string_view key) {
  const std::vector<std::string>& names = columns.names;
  if (const auto* number = std::get_if<std::size_t>(&ref)) {
    if (*number == 0 || *number > names.size()) {
      refuse("{}: {} names column {}; give a number from 1 to {}", source, key, *number, names.size());
    }
    const std::string name = std::to_string(*number);
    const std::string& own = names[*number - 1];
    if (own != name && contains(names, name) && !own.empty() && std::ranges::count(names, own) == 1) {
      refuse("{}: {} = {} could mean {}, or the column named {}; write the name in quotes, {} or {}", source,
             key, name, columns.describe(*number - 1), name, cite(own), cite(name));
    }
    return *number - 1;
  }
  const auto& name = std::get<std::string>(ref);
  const std::string folded = fold(name);
  std::vector<std::size_t> exact;
  std::vector<std::size_t> alike;
  std::vector<std::string> known;
  for (std::size_t column = 0; column < names.size(); ++column) {
    if (names[column].empty()) continue;
    if (names[column] == name) exact.push_back(column);
    if (fold(names[column]) == folded) alike.push_back(column);
    known.push_back(cite(names[column]));
  }
  if (exact.size() == 1) return exact.front();
  if (alike.size() == 1) return alike.front();
  if (known.empty()) {
    refuse("{}: {} names {}, but no header was found; give the column's number from 1, or set model.header",
           source, key, cite(name));
  }
  if (alike.empty()) {
    refuse("{}: {} names {}, but the columns are {}; give one of them, or its number from 1", source, key,
           cite(name), list_some(known));
  }
  refuse("{}: columns {} and {} are both named {}; give {} as a number", source, alike[0] + 1, alike[1] + 1,
         cite(name), key);
}

}  // namespace

std::string Columns::describe(std::size_t column) const {
  if (names[column].empty()) return formatted("column {}", column + 1);
  return formatted("column {} ({})", column + 1, cite(names[column]));
}

Columns choose_columns(std::string_view source, std::vector<std::string> names, const DataOptions& options,
                       LabelPlace place, const std::vector<std::size_t>& ignored) {
  Columns out;
  out.names = std::move(names);
  std::vector<bool> dropped(out.names.size());
  for (const ColumnRef& ref : options.drop) dropped[find_column(source, out, ref, "model.drop")] = true;
  out.kept.resize(out.names.size());
  for (const ColumnRef& ref : options.keep) {
    const std::size_t column = find_column(source, out, ref, "model.keep");
    if (dropped[column])
      refuse("{}: {} is in model.keep and model.drop; take it out of one", source, out.describe(column));
    out.kept[column] = true;
  }
  if (options.label) {
    if (place == LabelPlace::kApart) {
      refuse("{}: the labels are not one of the columns here; remove model.label", source);
    }
    out.label = find_column(source, out, *options.label, "model.label");
    if (dropped[*out.label] || out.kept[*out.label]) {
      refuse("{}: {} is the label; take it out of model.{}", source, out.describe(*out.label),
             dropped[*out.label] ? "drop" : "keep");
    }
  }
  for (std::size_t column = 0; column < out.names.size(); ++column) {
    if (dropped[column]) {
      out.dropped.push_back(column);
    } else if (!std::ranges::binary_search(ignored, column) && column != out.label) {
      out.features.push_back(column);
    }
  }
  if (place == LabelPlace::kAmongColumns && !out.label && !out.features.empty()) {
    std::vector<std::size_t> candidates = out.features;
    std::erase_if(candidates, [&](std::size_t column) { return out.kept[column]; });
    if (candidates.empty())
      refuse("{}: model.keep leaves no column to be the label; take one out of it", source);
    out.label = column_named_as_label(out.names, candidates).value_or(candidates.back());
    std::erase(out.features, *out.label);
  }
  if (out.features.empty()) {
    refuse("{}: no column is left as a feature; check model.drop and, for a table, model.delimiter", source);
  }
  check_data_size(source, 0, out.features.size());
  return out;
}

void widen(Array& table, std::size_t columns, double filler) {
  std::vector<double> wider(table.rows * columns, filler);
  for (std::size_t i = 0; i < table.rows; ++i)
    std::copy_n(&table.values[i * table.columns], table.columns, &wider[i * columns]);
  table = {table.rows, columns, std::move(wider)};
}

void keep_columns(Array& table, const std::vector<std::size_t>& columns) {
  if (columns.size() == table.columns) return;
  std::size_t kept = 0;
  for (std::size_t row = 0; row < table.rows; ++row) {
    for (const std::size_t column : columns)
      table.values[kept++] = table.values[row * table.columns + column];
  }
  table.values.resize(kept);
  table.columns = columns.size();
}

}  // namespace twinsgd::data
