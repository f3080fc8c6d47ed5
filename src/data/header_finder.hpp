// Finds a table's header, first row and columns among the first rows of a file.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "data/lines.hpp"
#include "data/row_splitter.hpp"

namespace twinsgd::data {

struct SampledRow {
  std::size_t line;
  std::vector<std::string> cells;

  /// Empty past the end of a short row.
  std::string_view cell(std::size_t j) const { return j < cells.size() ? cells[j] : std::string_view(); }
};

/// How a first row of numbers looks, where model.header does not say what it is.
enum class FirstRow {
  kData,
  kUnlikeTheRest,  ///< It has whole numbers where no other row does.
  kCountsColumns,  ///< It counts 0, 1, 2, ..., as pandas names columns by default.
};

enum class TableKind { kDataSet, kMatrix };

struct TableShape {
  std::vector<std::string> names;  ///< One for each column; empty where it has none.
  bool has_header = false;
  bool has_row_names = false;  ///< The first column is the unnamed index of pandas or R.
  FirstRow first_row = FirstRow::kData;
  std::vector<std::size_t> blank_columns;  ///< With neither a name nor a value so far.
  std::vector<std::size_t> skipped_lines;  ///< Titles and notes.
  std::vector<SampledRow> rows;            ///< The rows of data consumed in finding all this.
};

TableShape find_table_shape(const Lines& lines, RowSplitter& records, std::optional<bool> header,
                            TableKind kind);

}  // namespace twinsgd::data
