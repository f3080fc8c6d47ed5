// Reads data sets, matrices and text files. Every fault is an InputError.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "twinsgd/array.hpp"

namespace twinsgd {

/// The largest d of a data set or a dense matrix; of a model whose matrices are all diagonal; and the longest
/// list of step sizes.
inline constexpr std::size_t kMaxDimension = 4096, kMaxDiagonal = 100'000, kLongestList = 20'000'000;

/// A column by its header name, or by its number from 1.
using ColumnRef = std::variant<std::string, std::size_t>;

/// These numbers are in the store's keys, so they must never change.
enum class Missing { kError = 0, kMean = 1, kDropRows = 2 };

/// The `[model]` keys that say how to read a data set.
struct DataOptions {
  std::optional<ColumnRef> label;       ///< model.label
  std::vector<ColumnRef> drop;          ///< model.drop
  std::optional<std::string> positive;  ///< model.positive; a number arrives as its text
  Missing missing = Missing::kError;    ///< model.missing
  std::optional<int> index_base;        ///< model.index_base: LIBSVM indices start at 0 or 1
  std::optional<bool> header;           ///< model.header
  std::optional<char> delimiter;        ///< model.delimiter; ' ' is any run of blanks
  std::optional<char> decimal;          ///< model.decimal: '.' or ','
};

struct DataSet {
  Array features;
  std::vector<signed char> labels;    ///< +1 or -1 for each row.
  std::string summary;                ///< One line: format, rows, d, label column, classes, dropped columns.
  std::vector<std::string> warnings;  ///< Read, but probably not as the user meant.
};

DataSet read_data_set(const std::filesystem::path& path, const DataOptions& options);

/// The same rules for arrays in memory. NaN in `features` is a missing value.
DataSet make_data_set(const Array& features, const std::vector<std::string>& labels,
                      const std::vector<std::string>& column_names, const DataOptions& options);

/// A square matrix, or one row or column. Symmetry is the caller's to check.
Array read_matrix(const std::filesystem::path& path);

/// A small text file as UTF-8 with "\n" line ends and no byte order mark.
std::string read_text(const std::filesystem::path& path, std::size_t max_bytes);

}  // namespace twinsgd
