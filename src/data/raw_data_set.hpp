// The last steps that every format shares: missing values, coding, signs, warnings and the summary.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/columns.hpp"
#include "data/data.hpp"
#include "data/labels.hpp"
#include "data/text_columns.hpp"

namespace twinsgd::data {

/// A data set as a reader leaves it.
struct RawDataSet {
  std::string source;
  std::string format;
  Columns columns;
  Array features;  ///< Only the feature columns. NaN where a value is missing.
  TextColumns text;
  Labels labels;
  std::optional<int>
      index_base;             ///< Only LIBSVM has one. That format cannot show columns of zeros at the end.
  std::size_t test_rows = 0;  ///< See DataSet.
  std::vector<std::string> warnings;

  /// "file, row N, column M", to open a message about feature `j`.
  std::string place(std::size_t row, std::size_t j) const;
};

/// Refuses a set with no rows, with unwanted words, or with a column in a doubtful part.
void refuse_suspects(const RawDataSet& raw, const DataOptions& options);

/// Refuses test data with other columns or classes.
void append_test_rows(RawDataSet& raw, RawDataSet test, const DataOptions& options);

/// Follows refuse_suspects().
DataSet finish(RawDataSet raw, const DataOptions& options);

/// Moves the feature columns of `whole` into `raw`, refusing infinities and unwanted NaN by row.
void take_features(RawDataSet& raw, Array whole, const DataOptions& options,
                   const Categories& categories = {});

/// Turns the numbers of model.missing_values in feature `j` into NaN, or refuses them.
void mark_missing_numbers(RawDataSet& raw, std::size_t j, const DataOptions& options);

/// The message for a feature that is spelt `text` at `place`.
std::string not_a_number(std::string_view place, std::string_view text);

/// Refuses the missing value spelled `text` at `place`, naming the key that would allow it.
[[noreturn]] void refuse_missing(std::string_view place, std::string_view text);

}  // namespace twinsgd::data
