#include "data/suspects.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <set>

#include "data/words.hpp"

namespace twinsgd::data {
namespace {

/// In lower case, with blanks between its words.
std::string words_of(std::string_view name) {
  std::string words = fold(name);
  for (const char mark : {'_', '.', '-'}) std::ranges::replace(words, mark, ' ');
  return std::string(trim(words));
}

bool is_identifier_name(std::string_view name) {
  static const std::set<std::string_view> known = {"id",        "index",    "idx",     "row",   "#",
                                                   "row names", "rownames", "rowname", "rowid", "level 0"};
  const std::string words = words_of(name);
  return known.contains(words) || words.starts_with("id ") || words.ends_with(" id") ||
         name.ends_with("Id") || words.starts_with("unnamed: ");
}

bool is_label_name(std::string_view name) {
  static const std::set<std::string_view> known = {"label",       "labels", "target",  "class",
                                                   "binaryclass", "y",      "outcome", "response"};
  const std::string words = words_of(name);
  return known.contains(words) || words.ends_with(" label") || words.ends_with(" target") ||
         words.ends_with(" class");
}

/// Whether the first rows of feature `j` hold whole numbers that count up, or that repeat too seldom to be
/// measurements.
bool holds_identifiers(const Array& features, std::size_t j) {
  const std::size_t rows = std::min<std::size_t>(features.rows, 1000);
  std::vector<double> seen;
  std::size_t rises = 0;
  std::size_t rises_by_one = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    const double value = features.values[row * features.columns + j];
    if (value != std::floor(value)) return false;
    rises += !seen.empty() && value > seen.back() ? 1 : 0;
    rises_by_one += !seen.empty() && value == seen.back() + 1 ? 1 : 0;
    seen.push_back(value);
  }
  // An index has gaps where rows were removed, and starts again where tables were joined.
  if (rises_by_one + 1 == rows) return rows >= 4;
  if (rows >= 6 && (rises + 1 == rows || 10 * rises_by_one >= 7 * (rows - 1))) return true;
  std::sort(seen.begin(), seen.end());
  const double median = seen[rows / 2];
  // Among random values, about this many pairs would be equal.
  const double pairs = double(rows * rows) / 2 / (seen.back() - seen.front() + 1);
  const std::size_t distinct = std::unique(seen.begin(), seen.end()) - seen.begin();
  return rows >= 20 && ((median >= 1e5 && 10 * distinct >= 9 * rows) || (distinct == rows && pairs > 7));
}

/// Whether `count` values, `step` apart, are two different whole numbers, or else missing.
bool holds_two_classes(const double* values, std::size_t count, std::size_t step) {
  std::set<double> seen;
  for (std::size_t i = 0; i < count && seen.size() <= 2; ++i) {
    const double value = values[i * step];
    if (std::isnan(value)) continue;
    if (value != std::floor(value)) return false;
    seen.insert(value);
  }
  return count >= 4 && seen.size() == 2;
}

}  // namespace

std::optional<std::size_t> column_named_as_label(const std::vector<std::string>& names,
                                                 const std::vector<std::size_t>& candidates) {
  std::vector<std::size_t> named;
  std::copy_if(candidates.begin(), candidates.end(), std::back_inserter(named),
               [&](std::size_t column) { return is_label_name(names[column]); });
  // "class", "y" and the rest are often the names of features too.
  const std::string name = named.size() == 1 ? words_of(names[named[0]]) : "";
  return name == "label" || name == "labels" || name == "target" ? std::optional(named[0]) : std::nullopt;
}

void refuse_identifiers(const RawDataSet& raw) {
  for (std::size_t j = 0; j < raw.features.columns; ++j) {
    const std::size_t column = raw.columns.features[j];
    if (raw.columns.kept[column]) continue;
    if (is_identifier_name(raw.columns.names[column]) ||
        (!raw.text.contains(j) && holds_identifiers(raw.features, j))) {
      refuse("{}: {} looks like an index or id; add it to model.drop, or to model.keep if it is a feature",
             raw.source, raw.columns.describe(column));
    }
  }
}

void refuse_numbered_categories(const RawDataSet& raw, std::size_t j, std::size_t categories) {
  // With only two values, the numbers tell the same as a code would.
  if (categories <= 2 || raw.columns.kept[raw.columns.features[j]]) return;
  refuse(
      R"({}: {} is declared as categories, but its values are numbers; set model.categorical = "one-hot", or add it to model.keep to use them as measurements)",
      raw.source, raw.columns.describe_feature(j));
}

void refuse_doubtful_label(const RawDataSet& raw, const DataOptions& options) {
  const Columns& columns = raw.columns;
  if (options.label || !columns.label) return;
  const std::string& name = columns.names[*columns.label];
  const bool named = is_label_name(name);
  // With no names to go by, a column of words stands out among numbers.
  const bool stands_out = name.empty() && raw.labels.has_words();
  std::vector<std::string> rivals;
  for (std::size_t j = 0; j < raw.features.columns; ++j) {
    if (columns.kept[columns.features[j]]) continue;
    const std::string& other = columns.names[columns.features[j]];
    const bool two_classes =
        !options.real_targets &&
        (raw.text.contains(j) ? raw.text.has_two_words(j)
                              : !stands_out && holds_two_classes(&raw.features.values[j], raw.features.rows,
                                                                 raw.features.columns));
    // "y" is also the usual name of a second coordinate.
    const bool also_named =
        is_label_name(other) && (fold(other) != "y" || two_classes || (options.real_targets && !named));
    if (also_named || (two_classes && !named)) rivals.push_back(columns.describe_feature(j));
  }
  const std::vector<double>& targets = raw.labels.targets();
  const bool flag = options.real_targets && !named && holds_two_classes(targets.data(), targets.size(), 1);
  if (rivals.empty() && !flag) return;
  refuse(
      "{}: the {} would be {}, but {}; set model.label to settle it", raw.source,
      options.real_targets ? "target" : "label", columns.describe(*columns.label),
      rivals.empty() ? "that has only two values" : formatted("it could as well be {}", list_some(rivals)));
}

}  // namespace twinsgd::data
