#include "data/raw_data_set.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "data/numbers.hpp"
#include "data/suspects.hpp"
#include "data/words.hpp"

namespace twinsgd::data {
namespace {

/// Returns the number of rows dropped, and lists the numbers of the others.
std::size_t drop_incomplete_rows(RawDataSet& raw, std::vector<std::uint32_t>& numbers) {
  auto& [rows, d, values] = raw.features;
  std::vector<bool> keep(rows);
  std::size_t kept = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    const double* begin = values.data() + row * d;
    keep[row] = !raw.labels.is_absent(row) &&
                std::none_of(begin, begin + d, [](double value) { return std::isnan(value); });
    if (keep[row] && kept != row) std::copy_n(begin, d, values.data() + kept * d);
    if (keep[row]) numbers.push_back(std::uint32_t(row + 1));
    kept += keep[row];
  }
  const bool had_test_rows = raw.test_rows > 0;
  raw.test_rows = std::count(keep.end() - std::ptrdiff_t(raw.test_rows), keep.end(), true);
  if (had_test_rows && raw.test_rows == 0)
    refuse("model.test_data: every row has a missing value; set model.missing = \"mean\"");
  if (kept == raw.test_rows) {
    refuse("{}: every row has a missing value; set model.missing = \"mean\", or add columns to model.drop",
           raw.source);
  }
  raw.labels.keep_rows(keep);
  raw.text.keep_rows(keep);
  values.resize(kept * d);
  return std::exchange(rows, kept) - kept;
}

void fill_with_means(RawDataSet& raw) {
  auto& [rows, d, values] = raw.features;
  std::vector<long double> sums(d);  // The wider exponent keeps a sum of finite values finite.
  std::vector<std::size_t> counts(d);
  for (std::size_t i = 0; i < (rows - raw.test_rows) * d; ++i) {
    if (std::isnan(values[i])) continue;
    sums[i % d] += values[i];
    ++counts[i % d];
  }

  for (std::size_t j = 0; j < d; ++j) {
    if (counts[j] == 0) {
      refuse("{}: {} has no values to take a mean of; add it to model.drop", raw.source,
             raw.columns.describe_feature(j));
    }
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isnan(values[i])) values[i] = static_cast<double>(sums[i % d] / counts[i % d]);
  }
}

/// Turns the indices of a categorical column in memory into what a table's cells would give.
void read_words(RawDataSet& raw, std::size_t j, const std::vector<std::string>& words,
                const DataOptions& options) {
  // Words that are all numbers were given as words on purpose: "1.1" and "1.10" are two categories.
  const bool listed = std::ranges::all_of(
      words, [](const std::string& word) { return parse_number(trim(word)).has_value(); });
  if (listed && options.one_hot) raw.text.declare(j);
  if (listed && !options.one_hot) refuse_numbered_categories(raw, j, words.size());
  std::map<double, std::string_view> spellings;
  for (std::size_t row = 0; row < raw.features.rows; ++row) {
    double& value = raw.features.values[row * raw.features.columns + j];
    if (std::isnan(value)) continue;
    if (!(value >= 0 && value < double(words.size())) || value != std::floor(value))
      refuse("{}: {} is not an index into the column's {} words; correct it", raw.place(row, j), value,
             words.size());
    const std::string_view word = trim(words[std::size_t(value)]);
    auto number = parse_number_or_truth(word);
    const bool missing = options.is_missing(word) || (number && options.is_missing(*number));
    if (missing && options.missing == Missing::kError) refuse_missing(raw.place(row, j), word);
    if (listed && options.one_hot) number.reset();
    value = missing ? NAN : number.value_or(0);
    if (number && options.one_hot && !parse_truth(word) &&
        spellings.try_emplace(*number, word).first->second != word) {
      refuse("{}: {} and {} are one number, but may be two categories; spell them the same, or rename one",
             raw.place(row, j), cite(spellings[*number]), cite(word));
    }
    if (number || missing) continue;
    raw.text.add(j, row, word, options.one_hot, [&] { return not_a_number(raw.place(row, j), word); });
    raw.text.check_width(raw.source, raw.columns);
  }
}

/// How many different values a column has, up to 3.
std::size_t few_values(const Array& table, std::size_t j) {
  std::set<double> seen;
  for (std::size_t i = j; i < table.values.size() && seen.size() < 3; i += table.columns) {
    if (!std::isnan(table.values[i])) seen.insert(table.values[i]);
  }
  return seen.size();
}

Labels::Coded real_targets(const RawDataSet& raw) {
  const std::vector<double>& targets = raw.labels.targets();
  const auto [least, most] =
      std::minmax_element(targets.begin(), targets.end() - std::ptrdiff_t(raw.test_rows));
  return {targets, formatted("targets from {:.6g} to {:.6g}", *least, *most)};
}

}  // namespace

std::string RawDataSet::place(std::size_t row, std::size_t j) const {
  return formatted("{}, row {}, {}", source, row + 1, columns.describe_feature(j));
}

void refuse_missing(std::string_view place, std::string_view text) {
  refuse("{}: the value is missing ({}); fill it in, or set model.missing to \"mean\" or \"drop-rows\"{}",
         place, text.empty() ? "an empty cell" : cite(text),
         text.empty() ? "" : "; model.missing_values says which values are missing");
}

std::string not_a_number(std::string_view place, std::string_view text) {
  return formatted(
      "{}: {} is not a finite number; correct it, or name the column in model.label or model.drop", place,
      cite(text));
}

void mark_missing_numbers(RawDataSet& raw, std::size_t j, const DataOptions& options) {
  for (std::size_t row = 0; options.missing_values && row < raw.features.rows; ++row) {
    double& value = raw.features.values[row * raw.features.columns + j];
    if (!options.is_missing(value)) continue;
    if (options.missing == Missing::kError) refuse_missing(raw.place(row, j), formatted("{}", value));
    value = NAN;
  }
}

void take_features(RawDataSet& raw, Array whole, const DataOptions& options, const Categories& categories) {
  keep_columns(whole, raw.columns.features);
  const Array& table = raw.features = std::move(whole);
  for (std::size_t j = 0; j < table.columns; ++j) {
    const auto category = categories.find(raw.columns.features[j]);
    if (category != categories.end() && !category->second.empty()) {
      read_words(raw, j, category->second, options);
      continue;
    }
    mark_missing_numbers(raw, j, options);
    if (category == categories.end()) continue;
    options.one_hot ? raw.text.declare(j) : refuse_numbered_categories(raw, j, few_values(table, j));
  }
  if (!options.one_hot && raw.text.has_words()) raw.text.refuse_words(raw.columns);
  for (std::size_t i = 0; i < table.values.size(); ++i) {
    const double value = table.values[i];
    if (std::isfinite(value) || (std::isnan(value) && options.missing != Missing::kError)) continue;
    const std::string place = raw.place(i / table.columns, i % table.columns);
    if (std::isnan(value)) refuse_missing(place, "NaN");
    refuse("{}: the value is infinite; correct it, or add the column to model.drop", place);
  }
}

void refuse_suspects(const RawDataSet& raw, const DataOptions& options) {
  if (raw.features.rows == 0) refuse("{}: has no rows of data; check that it is complete", raw.source);
  if (!options.one_hot && raw.text.has_words()) raw.text.refuse_words(raw.columns);
  refuse_doubtful_label(raw, options);
  refuse_identifiers(raw);
}

DataSet finish(RawDataSet raw, const DataOptions& options) {
  const Columns& columns = raw.columns;
  std::string advice = "check that the data is complete";
  if (columns.label) {
    advice = formatted("set model.label if the labels are not in {}", columns.describe(*columns.label));
  }
  std::string repairs;
  std::vector<std::uint32_t> numbers;
  if (options.missing == Missing::kDropRows) {
    const std::size_t dropped = drop_incomplete_rows(raw, numbers);
    repairs = formatted("; {} incomplete rows dropped", dropped);
    if (dropped > 0) advice = formatted("try model.missing = \"mean\", as {} rows were dropped", dropped);
  }
  const auto holes =
      std::ranges::count_if(raw.features.values, [](double value) { return std::isnan(value); });
  repairs += raw.text.code_one_hot(raw.source, raw.columns, raw.features, raw.test_rows, raw.warnings);
  if (options.missing == Missing::kMean) {
    fill_with_means(raw);
    repairs += formatted("; {} missing values filled with column means", holes);
  }
  Labels::Coded labels = options.real_targets ? real_targets(raw)
                         : options.many_classes
                             ? raw.labels.numbered(raw.test_rows, raw.source, advice)
                             : raw.labels.signs(options.positive, raw.test_rows, raw.source, advice);

  std::vector<std::string> dropped;
  dropped.reserve(columns.dropped.size());
  for (const std::size_t column : columns.dropped) dropped.push_back(columns.describe(column));
  std::string summary = formatted(
      "{}; {} rows, d = {}; {}{}; dropped {}{}", raw.format, raw.features.rows - raw.test_rows,
      raw.features.columns, columns.label ? "label in " + columns.describe(*columns.label) + ": " : "",
      labels.summary, dropped.empty() ? "no columns" : list_some(dropped), repairs);
  if (raw.test_rows > 0) summary += formatted("; {} test rows", raw.test_rows);
  return {std::move(raw.features),    std::move(labels.values), std::move(summary), std::move(raw.warnings),
          raw.index_base.has_value(), labels.classes,           raw.test_rows,      std::move(numbers)};
}

}  // namespace twinsgd::data
