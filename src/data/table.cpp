#include "data/table.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "data/block_queue.hpp"
#include "data/decimal.hpp"
#include "data/header_finder.hpp"
#include "data/limits.hpp"
#include "data/numbers.hpp"
#include "data/row_splitter.hpp"
#include "data/words.hpp"
#include "support/format.hpp"

namespace twinsgd::data {
namespace {

std::string delimiter_name(char delimiter) {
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

RawDataSet start_table_draft(const Lines& lines, const TableShape& layout, const DataOptions& options) {
  RawDataSet raw;
  raw.source = lines.name();
  raw.columns =
      choose_columns(raw.source, layout.names, options, LabelPlace::kAmongColumns, layout.blank_columns);
  Columns& columns = raw.columns;
  if (layout.has_row_names && columns.features.size() > 1 && columns.features.front() == 0) {
    columns.features.erase(columns.features.begin());
    columns.dropped.insert(columns.dropped.begin(), 0);
    raw.warnings.push_back(formatted(
        "{}: column 1 is an index with no name, and is dropped; add 1 to model.drop to confirm that, or "
        "name it to use it",
        raw.source));
  }
  if (!layout.skipped_lines.empty()) {
    std::vector<std::string> numbers;
    numbers.reserve(layout.skipped_lines.size());
    for (const std::size_t line : layout.skipped_lines) numbers.push_back(std::to_string(line));
    raw.warnings.push_back(formatted("{}: line{} {} skipped as a title or notes above the data", raw.source,
                                     numbers.size() > 1 ? "s" : "", list_some(numbers)));
  }
  return raw;
}

}  // namespace

RawDataSet read_table_data(Lines& lines, const DataOptions& options) {
  RowSplitter records(lines, options.delimiter);
  const TableShape layout = find_layout(lines, records, options.header);
  const std::size_t first_line = layout.rows.front().line;
  if (layout.first_row_may_be_header) {
    refuse("{}: 0, 1, 2, ... could be column names or data; set model.header to true or false",
           lines.where(first_line));
  }
  RawDataSet raw = start_table_draft(lines, layout, options);
  const Columns& columns = raw.columns;
  const std::size_t label = columns.label.value();
  DecimalReader numbers(lines, options.decimal, R"(set model.decimal to "." or ",")");

  const auto feature = [&](std::string_view cell, std::size_t line, std::size_t column) {
    auto value = numbers.read(cell, line, column);
    if (!value) value = parse_truth(cell);
    if (value && std::isfinite(*value)) return *value;
    if (is_missing(cell) && options.missing != Missing::kError)
      return std::numeric_limits<double>::quiet_NaN();
    const std::string place = formatted("{}, {}", lines.where(line), columns.describe(column));
    if (is_missing(cell)) refuse_missing(place, cell);
    refuse("{}: {} is not a finite number; correct it, or name the column in model.label or model.drop{}{}",
           place, cite(cell),
           line == first_line && !layout.has_header ? "; if this is a header, set model.header = true" : "",
           cell.find_first_of(" \t,;") != cell.npos ? "; if it is several cells, set model.delimiter" : "");
  };

  BlockQueue<double> values;
  std::size_t rows = 0;
  for_each_row(lines, records, layout, "correct the line, or set model.delimiter",
               [&](const Cells& cells, std::size_t line) {
                 check_data_size(raw.source, ++rows, columns.features.size());
                 for (const std::size_t j : columns.features) values.push(feature(cells[j], line, j));
                 if (const auto fault = raw.labels.add(cells[label], options.missing)) {
                   refuse("{}, {}: {}", lines.where(line), columns.describe(label), *fault);
                 }
               });
  numbers.check_settled(records.delimiter());
  raw.features = {rows, columns.features.size(), values.pop_all()};
  raw.format =
      formatted("table split at {}, {} header{}", delimiter_name(records.delimiter()),
                layout.has_header ? "with a" : "no", numbers.mark() == ',' ? ", decimal commas" : "");
  return raw;
}

Array read_table_matrix(Lines& lines) {
  RowSplitter records(lines, std::nullopt);
  TableShape layout = find_layout(lines, records, std::nullopt);
  // No positive semidefinite matrix has the first row 0, 1, 2, ...
  if (layout.first_row_may_be_header) layout.rows.erase(layout.rows.begin());
  std::vector<std::size_t> columns;
  for (std::size_t j = layout.has_row_names ? 1 : 0; j < layout.names.size(); ++j) {
    if (!std::binary_search(layout.blank_columns.begin(), layout.blank_columns.end(), j))
      columns.push_back(j);
  }

  DecimalReader numbers(lines, std::nullopt, "save it with commas between cells, and plain decimal points");
  BlockQueue<double> values;
  std::size_t rows = 0;
  for_each_row(lines, records, layout, "give every row in full", [&](const Cells& cells, std::size_t line) {
    if (++rows > kMaxDimension || columns.size() > kMaxDimension) {
      check_matrix_shape(lines.where(line), rows, columns.size());
    }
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
        "{}: the matrix is {} x 2; give a square one, or if this is a diagonal, write it with decimal points",
        lines.name(), rows);
  }
  check_matrix_shape(lines.name(), rows, columns.size());
  return {rows, columns.size(), values.pop_all()};
}

}  // namespace twinsgd::data
