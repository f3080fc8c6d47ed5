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
};

struct TableShape {
  std::vector<std::string> names;  ///< One for each column; empty where it has none.
  bool has_header = false;
  bool has_row_names = false;              ///< The first column is the unnamed index of pandas or R.
  bool first_row_may_be_header = false;    ///< It counts 0, 1, 2, ... as pandas names columns by default.
  std::vector<std::size_t> blank_columns;  ///< With neither a name nor a value so far.
  std::vector<std::size_t> skipped_lines;  ///< Titles and notes.
  std::vector<SampledRow> rows;            ///< The rows of data consumed in finding all this.
};

TableShape find_layout(const Lines& lines, RowSplitter& records, std::optional<bool> header);

}  // namespace twinsgd::data
