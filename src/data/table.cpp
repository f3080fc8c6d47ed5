#include "data/table.hpp"

#include <cmath>

#include "data/block_queue.hpp"
#include "data/decimal.hpp"
#include "data/limits.hpp"
#include "data/numbers.hpp"
#include "data/table_rows.hpp"
#include "data/words.hpp"
#include "support/format.hpp"

namespace twinsgd::data {
namespace {

/// Has its columns, but no rows yet.
RawDataSet empty_data_set(const Lines& lines, const TableShape& layout, const DataOptions& options) {
  RawDataSet raw;
  raw.source = lines.name();
  raw.columns =
      choose_columns(raw.source, layout.names, options, LabelPlace::kAmongColumns, layout.blank_columns);
  Columns& columns = raw.columns;
  if (layout.has_row_names && columns.features.size() > 1 && columns.features.front() == 0 &&
      !columns.kept[0]) {
    columns.features.erase(columns.features.begin());
    columns.dropped.insert(columns.dropped.begin(), 0);
    raw.warnings.push_back(formatted(
        "{}: column 1 is an index with no name, and is dropped; add 1 to model.drop to confirm that, or "
        "to model.keep to use it",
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
  const TableShape layout = find_table_shape(lines, records, options.header, TableKind::kDataSet);
  const std::size_t first_line = layout.rows.front().line;
  if (layout.first_row == FirstRow::kCountsColumns) {
    refuse("{}: 0, 1, 2, ... could be column names or data; set model.header to true or false",
           lines.where(first_line));
  }
  if (layout.first_row == FirstRow::kUnlikeTheRest) {
    refuse("{}: these whole numbers could be column names or data; set model.header to true or false",
           lines.where(first_line));
  }
  RawDataSet raw = empty_data_set(lines, layout, options);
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
      return not_a_number(place(), cell) +
             (line == first_line && !layout.has_header ? "; if this is a header, set model.header = true"
                                                       : "") +
             (cell.find_first_of(" \t,;") != cell.npos ? "; if it is several cells, set model.delimiter"
                                                       : "");
    };
    if (value) refuse("{}", fault());
    raw.text.add(j, rows, cell, options.one_hot, fault);
    return 0;
  };

  BlockQueue<double> values;
  for_each_row(lines, records, layout, "correct the line, or set model.delimiter",
               [&](const Cells& cells, std::size_t line) {
                 check_data_size(raw.source, rows + 1, columns.features.size());
                 for (std::size_t j = 0; j < columns.features.size(); ++j)
                   values.push(feature(cells[columns.features[j]], line, j));
                 raw.text.check_width(raw.source, columns);
                 ++rows;
                 // Text that will be refused is the likelier fault, and the rest is read only to list its
                 // columns.
                 if (!options.one_hot && raw.text.has_words()) return;
                 const auto number =
                     options.real_targets ? numbers.read(cells[label], line, label) : std::nullopt;
                 if (const auto fault = raw.labels.add(cells[label], options, number))
                   refuse("{}, {}: {}", lines.where(line), columns.describe(label), *fault);
               });
  numbers.check_settled(records.delimiter());
  raw.features = {rows, columns.features.size(), values.pop_all()};
  raw.format =
      formatted("table split at {}, {} header{}", delimiter_name(records.delimiter()),
                layout.has_header ? "with a" : "no", numbers.mark() == ',' ? ", decimal commas" : "");
  return raw;
}

}  // namespace twinsgd::data
