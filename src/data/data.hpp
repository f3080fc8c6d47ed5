// Reads data sets, matrices and text files. Every fault is an InputError.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "twinsgd/array.hpp"

namespace twinsgd {

/// The largest d of a data set or a dense matrix; of a model whose matrices are all diagonal; and the longest
/// list of step sizes.
inline constexpr std::size_t kMaxDimension = 4096, kMaxDiagonal = 100'000, kLongestList = 20'000'000;

/// The most classes that a model keeps apart.
inline constexpr std::size_t kMostModelClasses = 128;

/// A column by its header name, or by its number from 1.
using ColumnRef = std::variant<std::string, std::size_t>;

/// These numbers are in the store's keys, so they must never change.
enum class Missing { kError = 0, kMean = 1, kDropRows = 2 };

/// model.missing_values, which take the place of the usual words.
struct MissingValues {
  std::vector<std::string> words;
  std::vector<double> numbers;
};

/// The `[model]` keys that say how to read a data set.
struct DataOptions {
  std::optional<ColumnRef> label;  ///< model.label
  std::vector<ColumnRef> drop;     ///< model.drop
  std::vector<ColumnRef> keep;     ///< model.keep
  std::optional<MissingValues> missing_values;
  std::optional<std::string> positive;  ///< model.positive; a number arrives as its text
  Missing missing = Missing::kError;    ///< model.missing
  std::optional<int> index_base;        ///< model.index_base: LIBSVM indices start at 0 or 1
  std::optional<bool> header;           ///< model.header
  std::optional<char> delimiter;        ///< model.delimiter; ' ' is any run of blanks
  std::optional<char> decimal;          ///< model.decimal: '.' or ','
  bool one_hot = false;                 ///< model.categorical
  bool real_targets = false;            ///< Whether the labels are numbers to fit, not classes.

  bool many_classes = false;  ///< Whether each class is kept apart, or there are two sides.

  /// An empty cell always is.
  bool is_missing(std::string_view word) const;
  bool is_missing(double number) const;
};

struct DataSet {
  Array features;
  std::vector<double> labels;  ///< For each row: +1 or -1, its class's number from 0, or a real target.
  std::string summary;         ///< One line: format, rows, d, label column, classes, dropped columns.
  std::vector<std::string> warnings;  ///< Of what was left out, and of keys that have no effect.
  bool open_ended = false;            ///< Whether the format cannot show columns of zeros at the end.
  std::size_t classes = 0;            ///< With DataOptions::many_classes.
  std::size_t test_rows = 0;          ///< How many of the last rows are those of the test data.
  /// If some rows were dropped, each other's number among all, from 1.
  std::vector<std::uint32_t> row_numbers = {};
};

struct DataInMemory {
  Array array;  ///< NaN is a missing value.
  std::vector<std::string> labels, column_names;
  Categories categories;
};

/// A file, unless it is `in_memory`.
struct DataSource {
  std::filesystem::path file;
  const DataInMemory* in_memory = nullptr;
};

/// Any test data must have the same columns and no other class. It gets the first's categories and means.
DataSet read_data_set(const DataSource& data, const DataOptions& options,
                      const std::optional<DataSource>& test = {});

/// Ways in which a column of numbers may not be one list. Its expected length settles them.
struct ListDoubts {
  bool zero_may_be_header = false;  ///< It opens with a bare 0, as pandas heads a Series that has no name.
  std::size_t dividing_line = 0;    ///< Of a comment among the numbers, which may open a second variable.
};

struct MatrixFile {
  Array array;
  ListDoubts doubts;
};

/// A square matrix, or one row or column. Symmetry is the caller's to check.
MatrixFile read_matrix(const std::filesystem::path& path);

/// A small text file as UTF-8 with "\n" line ends and no byte order mark.
std::string read_text(const std::filesystem::path& path, std::size_t max_bytes);

}  // namespace twinsgd
