// Goes through the rows of a table whose shape is known.
#pragma once

#include "data/header_finder.hpp"
#include "data/words.hpp"

namespace twinsgd::data {

inline std::string delimiter_name(char delimiter) {
  if (delimiter == ',') return "commas";
  if (delimiter == ';') return "semicolons";
  if (delimiter == '\t') return "tabs";
  return delimiter == ' ' ? "blanks" : cite({&delimiter, 1});
}

/// Calls `visit(cells, line)` on each row of data, having checked that it fits the layout.
template <class Visit>
void for_each_row(const Lines& lines, RowSplitter& records, const TableShape& layout, std::string_view remedy,
                  const Visit& visit) {
  const std::size_t width = layout.names.size();
  const auto check_and_visit = [&](const Cells& cells, std::size_t line) {
    std::size_t size = cells.size();
    while (size > width && cells[size - 1].empty()) --size;
    if (size != width) {
      refuse("{}: has {} cells between {}, but the table has {} columns; {}", lines.where(line), size,
             delimiter_name(records.delimiter()), width, remedy);
    }
    for (const std::size_t column : layout.blank_columns) {
      if (cells[column].empty()) continue;
      refuse("{}, column {}: {} stands in a column that starts out empty; delete it, or name the column",
             lines.where(line), column + 1, cite(cells[column]));
    }
    visit(cells, line);
  };
  for (const SampledRow& row : layout.rows) check_and_visit({row.cells.begin(), row.cells.end()}, row.line);
  while (records.next()) check_and_visit(records.cells(), records.line());
}

}  // namespace twinsgd::data
