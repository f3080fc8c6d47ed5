#include "data/data.hpp"

#include <new>
#include <utility>

#include "data/formats.hpp"
#include "data/limits.hpp"
#include "data/numbers.hpp"
#include "data/words.hpp"
#include "support/contains.hpp"

namespace twinsgd {
namespace {

data::RawDataSet raw_from(const DataSource& source, const char* key, const DataOptions& options) {
  if (source.in_memory == nullptr) return data::raw_data_from(data::open_file(source.file), options);
  const auto& [features, labels, column_names, categories] = *source.in_memory;
  data::RawDataSet raw;
  raw.source = key;
  raw.format = "arrays in memory";
  if (features.columns > data::kMaxColumns) data::check_data_size(raw.source, 0, features.columns);
  data::check_data_size(raw.source, features.rows, 1);
  if (features.values.size() != features.rows * features.columns) {
    data::refuse("{}: {} values do not fill {} rows of {}; correct the shape", key, features.values.size(),
                 features.rows, features.columns);
  }
  if (labels.size() != features.rows) {
    data::refuse("{}: {} labels for {} rows; give one to each row", key, labels.size(), features.rows);
  }
  if (!column_names.empty() && column_names.size() != features.columns) {
    data::refuse("{}: {} names for {} columns; give one to each column, or none", key, column_names.size(),
                 features.columns);
  }
  std::vector<std::string> names = column_names;
  names.resize(features.columns);
  raw.columns = data::choose_columns(raw.source, std::move(names), options, data::LabelPlace::kApart);
  data::check_data_size(raw.source, features.rows, raw.columns.features.size());
  data::take_features(raw, features, options, categories);
  for (std::size_t row = 0; row < labels.size(); ++row) {
    if (const auto fault = raw.labels.add(labels[row], options)) {
      data::refuse("{}, row {}: {}", key, row + 1, *fault);
    }
  }
  return raw;
}

}  // namespace

bool DataOptions::is_missing(std::string_view word) const {
  if (!missing_values) return data::is_missing(word);
  return word.empty() || contains(missing_values->words, word);
}

bool DataOptions::is_missing(double number) const {
  return missing_values && contains(missing_values->numbers, number);
}

DataSet read_data_set(const DataSource& data, const DataOptions& options,
                      const std::optional<DataSource>& test) try {
  data::RawDataSet raw = raw_from(data, "model.data", options);
  data::refuse_suspects(raw, options);
  if (test) {
    // A file with no entry in the first column could not tell where its indices start.
    DataOptions alike = options;
    if (raw.index_base) alike.index_base = raw.index_base;
    data::append_test_rows(raw, raw_from(*test, "model.test_data", alike), options);
  }
  return data::finish(std::move(raw), options);
} catch (const std::bad_alloc&) {
  data::refuse("{}: does not fit in memory at 8 bytes a value; use a subset of the rows",
               data.in_memory != nullptr ? "model.data" : data.file.string());
}

MatrixFile read_matrix(const std::filesystem::path& path) { return data::matrix_from(data::open_file(path)); }

std::string read_text(const std::filesystem::path& path, std::size_t max_bytes) {
  return data::text_from(data::open_file(path), max_bytes);
}

}  // namespace twinsgd
