#include "data/data.hpp"

#include <new>
#include <utility>

#include "data/formats.hpp"
#include "data/limits.hpp"
#include "data/numbers.hpp"
#include "data/words.hpp"
#include "support/contains.hpp"

namespace twinsgd {

bool DataOptions::is_missing(std::string_view word) const {
  if (!missing_values) return data::is_missing(word);
  return word.empty() || contains(missing_values->words, word);
}

bool DataOptions::is_missing(double number) const {
  return missing_values && contains(missing_values->numbers, number);
}

DataSet read_data_set(const std::filesystem::path& path, const DataOptions& options) {
  try {
    return data::data_set_from(data::open_file(path), options);
  } catch (const std::bad_alloc&) {
    data::refuse("{}: does not fit in memory at 8 bytes a value; use a subset of the rows", path.string());
  }
}

DataSet make_data_set(const Array& features, const std::vector<std::string>& labels,
                      const std::vector<std::string>& column_names, const DataOptions& options,
                      const Categories& categories) {
  data::RawDataSet raw;
  raw.source = "model.data";
  raw.format = "arrays in memory";
  if (features.columns > data::kMaxColumns) data::check_data_size(raw.source, 0, features.columns);
  data::check_data_size(raw.source, features.rows, 1);
  if (features.values.size() != features.rows * features.columns) {
    data::refuse("model.data: {} values do not fill {} rows of {}; correct the shape", features.values.size(),
                 features.rows, features.columns);
  }
  if (labels.size() != features.rows) {
    data::refuse("model.data: {} labels for {} rows; give one to each row", labels.size(), features.rows);
  }
  if (!column_names.empty() && column_names.size() != features.columns) {
    data::refuse("model.data: {} names for {} columns; give one to each column, or none", column_names.size(),
                 features.columns);
  }
  std::vector<std::string> names = column_names;
  names.resize(features.columns);
  raw.columns = data::choose_columns(raw.source, std::move(names), options, data::LabelPlace::kApart);
  data::check_data_size(raw.source, features.rows, raw.columns.features.size());
  data::take_features(raw, features, options, categories);
  for (std::size_t row = 0; row < labels.size(); ++row) {
    if (const auto fault = raw.labels.add(labels[row], options)) {
      data::refuse("model.data, row {}: {}", row + 1, *fault);
    }
  }
  return data::finish(std::move(raw), options);
}

MatrixFile read_matrix(const std::filesystem::path& path) { return data::matrix_from(data::open_file(path)); }

std::string read_text(const std::filesystem::path& path, std::size_t max_bytes) {
  return data::text_from(data::open_file(path), max_bytes);
}

}  // namespace twinsgd
