// Reads a matrix, or a list of numbers, from delimited text.
#include <algorithm>
#include <array>
#include <cmath>

#include "data/block_queue.hpp"
#include "data/decimal.hpp"
#include "data/limits.hpp"
#include "data/numbers.hpp"
#include "data/table.hpp"
#include "data/table_rows.hpp"

namespace twinsgd::data {
namespace {

/// Whether it is a pandas Series saved with its index and no header. Without a decimal point somewhere, the
/// commas could be decimal marks.
bool is_indexed_list(const TableShape& layout, char delimiter) {
  if (layout.names.size() != 2 || layout.rows.size() < 2) return false;
  bool certain = delimiter != ',';
  for (std::size_t i = 0; i < layout.rows.size(); ++i) {
    const std::vector<std::string>& cells = layout.rows[i].cells;
    if (cells.size() < 2 || cells[0] != std::to_string(i)) return false;
    certain = certain || cells[1].find('.') != std::string::npos;
  }
  // Two rows that open with 0 are a matrix only if they are symmetric.
  return certain && (layout.rows.size() > 2 || parse_number(layout.rows[0].cells[1]) != 1);
}

[[noreturn]] void refuse_no_banner(const Lines& lines, std::string_view storage) {
  refuse(
      "{}: looks like Matrix Market without its banner; open it with \"%%MatrixMarket matrix {} real "
      "general\", "
      "or with \"symmetric\" last if it holds one triangle",
      lines.name(), storage);
}

bool opens_with_sizes(const TableShape& layout, std::size_t count) {
  const std::vector<std::string>& cells = layout.rows.front().cells;
  return cells.size() == count && cells[0] == cells[1] &&
         std::all_of(cells.begin(), cells.end(),
                     [](const std::string& cell) { return parse_count(cell).has_value(); });
}

/// Whether a table that opens with sizes is their two entries, and not a symmetric 3 x 3 matrix.
bool lists_two_entries(const Array& table) {
  const std::vector<double>& cells = table.values;
  if (table.rows != 3 || cells[2] != 2 ||
      (cells[1] == cells[3] && cells[2] == cells[6] && cells[5] == cells[7]))
    return false;
  const std::array indices = {cells[3], cells[4], cells[6], cells[7]};
  return std::all_of(indices.begin(), indices.end(), [&](double index) {
    return index >= 1 && index <= cells[0] && index == std::floor(index);
  });
}

}  // namespace

MatrixFile read_table_matrix(Lines& lines) {
  RowSplitter records(lines, std::nullopt);
  TableShape layout = find_table_shape(lines, records, std::nullopt, TableKind::kMatrix);
  // No positive semidefinite matrix has the first row 0, 1, 2, ...
  if (layout.first_row == FirstRow::kCountsColumns) layout.rows.erase(layout.rows.begin());
  if (layout.names.size() == 1 && opens_with_sizes(layout, 2)) refuse_no_banner(lines, "array");
  std::vector<std::size_t> columns;
  const bool indexed = layout.has_row_names || is_indexed_list(layout, records.delimiter());
  for (std::size_t j = indexed ? 1 : 0; j < layout.names.size(); ++j) {
    if (!std::binary_search(layout.blank_columns.begin(), layout.blank_columns.end(), j))
      columns.push_back(j);
  }

  DecimalReader numbers(lines, std::nullopt, "save it with commas between cells, and plain decimal points");
  BlockQueue<double> values;
  std::size_t rows = 0;
  const bool sized = columns.size() == 3 && opens_with_sizes(layout, 3);
  for_each_row(lines, records, layout, "give every row in full", [&](const Cells& cells, std::size_t line) {
    if (++rows > columns.size() && sized) refuse_no_banner(lines, "coordinate");
    if (rows > kMaxDimension || columns.size() > kMaxDimension)
      check_matrix_shape(lines.where(line), rows, columns.size());
    for (const std::size_t j : columns) {
      const auto value = numbers.read(cells[j], line, j);
      if (!value || !std::isfinite(*value)) {
        refuse("{}, column {}: {} is not a finite number; a matrix needs one in every cell",
               lines.where(line), j + 1, cite(cells[j]));
      }
      values.push(*value);
    }
  });
  numbers.check_settled(records.delimiter());
  if (records.delimiter() == ',' && columns.size() == 2 && rows > 2) {
    refuse(
        "{}: the matrix is {} x 2; give a square one, or if this is a diagonal, write it with decimal points "
        "and no index",
        lines.name(), rows);
  }
  check_matrix_shape(lines.name(), rows, columns.size());
  MatrixFile file{{rows, columns.size(), values.pop_all()}, {}};
  if (sized && lists_two_entries(file.array)) refuse_no_banner(lines, "coordinate");
  if (columns.size() > 1 || rows == 1) return file;
  const SampledRow& first = layout.rows.front();
  file.doubts.zero_may_be_header = layout.names.size() == 1 && !layout.has_header && first.cells[0] == "0";
  if (records.last_comment_line() > first.line) file.doubts.dividing_line = records.last_comment_line();
  return file;
}

}  // namespace twinsgd::data
