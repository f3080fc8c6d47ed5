#include "data/raw_data_set.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/words.hpp"
#include "support/format.hpp"

namespace twinsgd::data {
namespace {

/// Returns the number of rows dropped.
std::size_t drop_incomplete_rows(RawDataSet& raw) {
  auto& [rows, d, values] = raw.features;
  std::vector<bool> keep(rows);
  std::size_t kept = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    const double* begin = values.data() + row * d;
    keep[row] = !raw.labels.is_absent(row) &&
                std::none_of(begin, begin + d, [](double value) { return std::isnan(value); });
    if (keep[row] && kept != row) std::copy_n(begin, d, values.data() + kept * d);
    kept += keep[row];
  }
  if (kept == 0) {
    refuse("{}: every row has a missing value; set model.missing = \"mean\", or add columns to model.drop",
           raw.source);
  }
  raw.labels.keep_rows(keep);
  values.resize(kept * d);
  return std::exchange(rows, kept) - kept;
}

/// Returns the number of values filled in.
std::size_t fill_with_means(RawDataSet& raw) {
  auto& [rows, d, values] = raw.features;
  std::vector<long double> sums(d);  // The wider exponent keeps a sum of finite values finite.
  std::vector<std::size_t> counts(d);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isnan(values[i])) continue;
    sums[i % d] += values[i];
    ++counts[i % d];
  }
  std::size_t filled = 0;
  for (std::size_t j = 0; j < d; ++j) {
    if (counts[j] == 0) {
      refuse("{}: {} has no values to take a mean of; add it to model.drop", raw.source,
             raw.columns.describe(raw.columns.features[j]));
    }
    filled += rows - counts[j];
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isnan(values[i])) values[i] = static_cast<double>(sums[i % d] / counts[i % d]);
  }
  return filled;
}

bool is_identifier_name(std::string_view name) {
  std::string words = fold(name);
  if (words == "index" || words == "idx" || words == "row" || words == "#") return true;
  std::replace_if(
      words.begin(), words.end(), [](char c) { return c == '_' || c == '.' || c == '-'; }, ' ');
  return words == "id" || words.starts_with("id ") || words.ends_with(" id") || name.ends_with("Id");
}

/// Whether the first rows of feature `j` count up by one, or are long whole numbers that seldom repeat.
bool holds_identifiers(const Array& features, std::size_t j) {
  const std::size_t rows = std::min<std::size_t>(features.rows, 1000);
  std::vector<double> seen;
  bool counts_up = true;
  for (std::size_t row = 0; row < rows; ++row) {
    const double value = features.values[row * features.columns + j];
    if (value != std::floor(value)) return false;
    counts_up = counts_up && (seen.empty() || value == seen.back() + 1);
    seen.push_back(value);
  }
  if (counts_up) return rows >= 4;
  std::sort(seen.begin(), seen.end());
  const double median = seen[rows / 2];
  const std::size_t distinct = std::unique(seen.begin(), seen.end()) - seen.begin();
  return rows >= 20 && median >= 1e5 && 10 * distinct >= 9 * rows;
}

void warn_of_identifiers(RawDataSet& raw) {
  for (std::size_t j = 0; j < raw.features.columns; ++j) {
    const std::size_t column = raw.columns.features[j];
    if (is_identifier_name(raw.columns.names[column]) || holds_identifiers(raw.features, j)) {
      raw.warnings.push_back(formatted(
          "{}: {} looks like an index or id but is used as a feature; to leave it out, add {} to model.drop",
          raw.source, raw.columns.describe(column), column + 1));
    }
  }
}

}  // namespace

void refuse_missing(std::string_view place, std::string_view text) {
  refuse("{}: the value is missing ({}); fill it in, or set model.missing to \"mean\" or \"drop-rows\"",
         place, text.empty() ? "an empty cell" : cite(text));
}

void take_features(RawDataSet& raw, Array table, Missing missing) {
  keep_columns(table, raw.columns.features);
  for (std::size_t i = 0; i < table.values.size(); ++i) {
    const double value = table.values[i];
    if (std::isfinite(value) || (std::isnan(value) && missing != Missing::kError)) continue;
    const std::string place = formatted("{}, row {}, {}", raw.source, i / table.columns + 1,
                                        raw.columns.describe(raw.columns.features[i % table.columns]));
    if (std::isnan(value)) refuse_missing(place, "NaN");
    refuse("{}: the value is infinite; correct it, or add the column to model.drop", place);
  }
  raw.features = std::move(table);
}

DataSet finish(RawDataSet raw, const DataOptions& options) {
  if (raw.features.rows == 0) refuse("{}: has no rows of data; check that it is complete", raw.source);
  warn_of_identifiers(raw);

  const Columns& columns = raw.columns;
  std::string advice = "check that the data is complete";
  if (columns.label) {
    advice = formatted("set model.label if the labels are not in {}", columns.describe(*columns.label));
  }
  std::string repairs;
  if (options.missing == Missing::kMean) {
    repairs = formatted("; {} missing values filled with column means", fill_with_means(raw));
  } else if (options.missing == Missing::kDropRows) {
    const std::size_t dropped = drop_incomplete_rows(raw);
    repairs = formatted("; {} incomplete rows dropped", dropped);
    if (dropped > 0) advice = formatted("try model.missing = \"mean\", as {} rows were dropped", dropped);
  }
  Labels::Signs signs = raw.labels.signs(options.positive, raw.source, advice);

  std::vector<std::string> dropped;
  dropped.reserve(columns.dropped.size());
  for (const std::size_t column : columns.dropped) dropped.push_back(columns.describe(column));
  std::string summary = formatted(
      "{}; {} rows, d = {}; {}{}; dropped {}{}", raw.format, raw.features.rows, raw.features.columns,
      columns.label ? "label in " + columns.describe(*columns.label) + ": " : "", signs.summary,
      dropped.empty() ? "no columns" : list_some(dropped), repairs);
  return {std::move(raw.features), std::move(signs.values), std::move(summary), std::move(raw.warnings)};
}

}  // namespace twinsgd::data
