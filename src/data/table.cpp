// Reads a data set or a matrix from delimited text.
#include <algorithm>
#include <array>
#include <cmath>

#include "data/block_queue.hpp"
#include "data/decimal.hpp"
#include "data/formats.hpp"
#include "data/header_finder.hpp"
#include "data/limits.hpp"
#include "data/numbers.hpp"
#include "data/words.hpp"

namespace twinsgd::data {
namespace {

std::string delimiter_name(char delimiter) {
  if (delimiter == ',') return "commas";
  if (delimiter == ';') return "semicolons";
  if (delimiter == '\t') return "tabs";
  return delimiter == ' ' ? "blanks" : cite({&delimiter, 1});
}

/// Calls `visit(cells, line)` on each row of data, having checked that it fits the shape.
template <class Visit>
void for_each_row(const Lines& lines, RowSplitter& records, const TableShape& shape, std::string_view remedy,
                  const Visit& visit) {
  const std::size_t width = shape.names.size();
  const auto check_and_visit = [&](const Cells& cells, std::size_t line) {
    std::size_t size = cells.size();
    while (size > width && cells[size - 1].empty()) --size;
    if (size != width) {
      refuse("{}: has {} cells between {}, but the table has {} columns; {}", lines.where(line), size,
             delimiter_name(records.delimiter()), width, remedy);
    }
    for (const std::size_t column : shape.blank_columns) {
      if (cells[column].empty()) continue;
      refuse("{}, column {}: {} stands in a column that starts out empty; delete it, or name the column",
             lines.where(line), column + 1, cite(cells[column]));
    }
    visit(cells, line);
  };
  for (const SampledRow& row : shape.rows) check_and_visit({row.cells.begin(), row.cells.end()}, row.line);
  while (records.next()) check_and_visit(records.cells(), records.line());
}

/// Has its columns, but no rows yet.
RawDataSet empty_data_set(const Lines& lines, const TableShape& shape, const DataOptions& options) {
  RawDataSet raw;
  raw.source = lines.name();
  raw.columns =
      choose_columns(raw.source, shape.names, options, LabelPlace::kAmongColumns, shape.blank_columns);
  Columns& columns = raw.columns;
  if (shape.has_row_names && columns.features.size() > 1 && columns.features.front() == 0 &&
      !columns.kept[0]) {
    columns.features.erase(columns.features.begin());
    columns.dropped.insert(columns.dropped.begin(), 0);
    raw.warnings.push_back(formatted(
        "{}: column 1 is an index with no name, and is dropped; add 1 to model.drop to confirm that, or "
        "to model.keep to use it",
        raw.source));
  }
  if (!shape.skipped_lines.empty()) {
    std::vector<std::string> numbers;
    numbers.reserve(shape.skipped_lines.size());
    for (const std::size_t line : shape.skipped_lines) numbers.push_back(std::to_string(line));
    raw.warnings.push_back(formatted("{}: line{} {} skipped as a title or notes above the data", raw.source,
                                     numbers.size() > 1 ? "s" : "", list_some(numbers)));
  }
  return raw;
}

/// Whether it is a pandas Series saved with its index and no header. Without a decimal point somewhere, the
/// commas could be decimal marks.
bool is_indexed_list(const TableShape& shape, char delimiter) {
  if (shape.names.size() != 2 || shape.rows.size() < 2) return false;
  bool certain = delimiter != ',';
  for (std::size_t i = 0; i < shape.rows.size(); ++i) {
    const std::vector<std::string>& cells = shape.rows[i].cells;
    if (cells.size() < 2 || cells[0] != std::to_string(i)) return false;
    certain = certain || cells[1].find('.') != std::string::npos;
  }
  // Two rows that open with 0 are a matrix only if they are symmetric.
  return certain && (shape.rows.size() > 2 || parse_number(shape.rows[0].cells[1]) != 1);
}

[[noreturn]] void refuse_no_banner(const Lines& lines, std::string_view storage) {
  refuse(
      "{}: looks like Matrix Market without its banner; open it with \"%%MatrixMarket matrix {} real "
      "general\", or with \"symmetric\" last if it holds one triangle",
      lines.name(), storage);
}

bool opens_with_sizes(const TableShape& shape, std::size_t count) {
  const std::vector<std::string>& cells = shape.rows.front().cells;
  return cells.size() == count && cells[0] == cells[1] &&
         std::ranges::all_of(cells, [](const std::string& cell) { return parse_count(cell).has_value(); });
}

/// Whether a table that opens with sizes is their two entries, and not a symmetric 3 x 3 matrix.
bool lists_two_entries(const Array& table) {
  const std::vector<double>& cells = table.values;
  if (table.rows != 3 || cells[2] != 2 ||
      (cells[1] == cells[3] && cells[2] == cells[6] && cells[5] == cells[7]))
    return false;
  const std::array indices = {cells[3], cells[4], cells[6], cells[7]};
  return std::ranges::all_of(
      indices, [&](double index) { return index >= 1 && index <= cells[0] && index == std::floor(index); });
}

}  // namespace

RawDataSet read_table_data(Lines& lines, const DataOptions& options) {
  RowSplitter records(lines, options.delimiter);
  const TableShape shape = find_table_shape(lines, records, options.header, TableKind::kDataSet);
  const std::size_t first_line = shape.rows.front().line;
  if (shape.first_row != FirstRow::kData) {
    refuse("{}: {} could be column names or data; set model.header to true or false", lines.where(first_line),
           shape.first_row == FirstRow::kCountsColumns ? "0, 1, 2, ..." : "these whole numbers");
  }
  RawDataSet raw = empty_data_set(lines, shape, options);
  const Columns& columns = raw.columns;
  const std::size_t label = columns.label.value();
  DecimalReader numbers(lines, options.decimal, R"(set model.decimal to "." or ",")");

  std::size_t rows = 0;
  const auto feature = [&](std::string_view cell, std::size_t line, std::size_t j) -> double {
    const std::size_t column = columns.features[j];
    auto value = numbers.read(cell, line, column);
    if (!value) value = parse_truth(cell);
    const bool named_missing = value && options.is_missing(*value);
    if (value && std::isfinite(*value) && !named_missing) return *value;
    const auto place = [&] { return formatted("{}, {}", lines.where(line), columns.describe(column)); };
    if (named_missing || options.is_missing(cell)) {
      if (options.missing == Missing::kError) refuse_missing(place(), cell);
      return NAN;
    }
    if (cell.starts_with('\'')) refuse_quoted_number(place(), cell);
    const auto fault = [&] {
      std::string message = not_a_number(place(), cell);
      if (line == first_line && !shape.has_header)
        message += "; if this is a header, set model.header = true";
      if (cell.find_first_of(" \t,;") != cell.npos)
        message += "; if it is several cells, set model.delimiter";
      return message;
    };
    if (value) refuse("{}", fault());
    raw.text.add(j, rows, cell, options.one_hot, fault);
    return 0;
  };

  BlockQueue<double> values;
  const auto add_row = [&](const Cells& cells, std::size_t line) {
    check_data_size(raw.source, rows + 1, columns.features.size());
    for (std::size_t j = 0; j < columns.features.size(); ++j)
      values.push(feature(cells[columns.features[j]], line, j));
    raw.text.check_width(raw.source, columns);
    ++rows;
    // Text that will be refused is the likelier fault, and the rest is read only to list its columns.
    if (!options.one_hot && raw.text.has_words()) return;
    const auto number = options.real_targets ? numbers.read(cells[label], line, label) : std::nullopt;
    if (const auto fault = raw.labels.add(cells[label], options, number))
      refuse("{}, {}: {}", lines.where(line), columns.describe(label), *fault);
  };
  for_each_row(lines, records, shape, "correct the line, or set model.delimiter", add_row);
  numbers.check_settled(records.delimiter());
  raw.features = {rows, columns.features.size(), values.pop_all()};
  raw.format = formatted("table split at {}, {} header{}", delimiter_name(records.delimiter()),
                         shape.has_header ? "with a" : "no", numbers.mark() == ',' ? ", decimal commas" : "");
  return raw;
}

MatrixFile read_table_matrix(Lines& lines) {
  RowSplitter records(lines, std::nullopt);
  TableShape shape = find_table_shape(lines, records, std::nullopt, TableKind::kMatrix);
  // No positive semidefinite matrix has the first row 0, 1, 2, ...
  if (shape.first_row == FirstRow::kCountsColumns) shape.rows.erase(shape.rows.begin());
  if (shape.names.size() == 1 && opens_with_sizes(shape, 2)) refuse_no_banner(lines, "array");
  std::vector<std::size_t> columns;
  const bool indexed = shape.has_row_names || is_indexed_list(shape, records.delimiter());
  for (std::size_t j = indexed ? 1 : 0; j < shape.names.size(); ++j) {
    if (!std::ranges::binary_search(shape.blank_columns, j)) columns.push_back(j);
  }

  DecimalReader numbers(lines, std::nullopt, "save it with commas between cells, and plain decimal points");
  BlockQueue<double> values;
  std::size_t rows = 0;
  const bool sized = columns.size() == 3 && opens_with_sizes(shape, 3);
  for_each_row(lines, records, shape, "give every row in full", [&](const Cells& cells, std::size_t line) {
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
  const SampledRow& first = shape.rows.front();
  file.doubts.zero_may_be_header = shape.names.size() == 1 && !shape.has_header && first.cells[0] == "0";
  if (records.last_comment_line() > first.line) file.doubts.dividing_line = records.last_comment_line();
  return file;
}

}  // namespace twinsgd::data
