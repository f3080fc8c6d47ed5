// A file can have titles, notes, a header and a row of units above its data. To tell them apart:
//
// 1. The rows that hold numbers show the table's width, and which columns are numeric (Profile).
// 2. Of the rows at the top that do not fit those, the one with the most names is the header (find_start).
// 3. Where there is no header, a first row of numbers may still look like names (judge_first_row).
//
// A table of words alone has no profile, so it goes by which words recur (find_start_of_words).
#include "data/header_finder.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "data/limits.hpp"
#include "data/numbers.hpp"
#include "data/words.hpp"

namespace twinsgd::data {
namespace {

using Sample = std::vector<SampledRow>;

Sample take_sample(RowSplitter& records) {
  constexpr std::size_t kRows = 200;
  Sample sample;
  std::size_t bytes = 0;
  while (sample.size() < kRows && bytes < 4 * kMaxLineBytes && records.next()) {
    sample.push_back({records.line(), {records.cells().begin(), records.cells().end()}});
    for (const std::string_view cell : records.cells()) bytes += sizeof(std::string) + cell.size();
  }
  return sample;
}

std::size_t count_kind(const SampledRow& row, CellKind kind) {
  return std::ranges::count(row.cells, kind, kind_of);
}

bool is_blank_column(const Sample& rows, std::size_t j) {
  return std::ranges::all_of(rows, [j](const SampledRow& row) { return row.cell(j).empty(); });
}

/// How often each word occurs in each column.
class WordCounts {
 public:
  explicit WordCounts(const Sample& sample) {
    for (const SampledRow& row : sample) {
      for (std::size_t j = 0; j < row.cells.size(); ++j) {
        if (kind_of(row.cells[j]) == CellKind::kText) ++counts_[{j, row.cells[j]}];
      }
    }
  }

  /// Whether half of the row's words or more occur at least `times` in their columns, as values do and names
  /// do not.
  bool has_values(const SampledRow& row, std::size_t times) const {
    std::size_t common = 0;
    for (std::size_t j = 0; j < row.cells.size(); ++j) {
      const auto found = counts_.find({j, row.cells[j]});
      common += found != counts_.end() && found->second >= times ? 1 : 0;
    }
    return common > 0 && 2 * common >= count_kind(row, CellKind::kText);
  }

 private:
  std::map<std::pair<std::size_t, std::string>, std::size_t> counts_;
};

/// What the rows that hold numbers have in common.
struct Profile {
  WordCounts word_counts;
  std::size_t width = 0;      ///< Without empty columns at the end.
  std::vector<bool> numeric;  ///< Whether a column has at least as many numbers as words, and some.
  std::set<std::pair<std::size_t, std::string>> labels;  ///< The words in the other columns.

  explicit Profile(const Sample& sample) : word_counts(sample) {
    std::map<std::size_t, std::size_t> votes;
    std::vector<const SampledRow*> voters;
    for (const SampledRow& row : sample) {
      const std::size_t numbers = count_kind(row, CellKind::kNumber);
      if (numbers == 0) continue;
      voters.push_back(&row);
      votes[row.cells.size()] += numbers;
      if (width == 0 || votes[row.cells.size()] > votes[width]) width = row.cells.size();
    }
    while (width > 0 && is_blank_column(sample, width - 1)) --width;
    for (std::size_t j = 0; j < width; ++j) {
      const auto kind_in_column = [j](const SampledRow* row) { return kind_of(row->cell(j)); };
      const auto numbers = std::ranges::count(voters, CellKind::kNumber, kind_in_column);
      numeric.push_back(numbers > 0 &&
                        numbers >= std::ranges::count(voters, CellKind::kText, kind_in_column));
      for (const SampledRow* row : voters) {
        if (numeric[j] || row->cells.size() < width || is_missing(row->cells[j])) continue;
        labels.emplace(j, fold(row->cells[j]));
      }
    }
  }

  /// The row's words in the numeric columns.
  Cells words_for_numbers(const SampledRow& row) const {
    Cells words;
    for (std::size_t j = 0; j < width; ++j) {
      if (numeric[j] && kind_of(row.cell(j)) == CellKind::kText) words.push_back(row.cell(j));
    }
    return words;
  }

  bool has_label(const SampledRow& row) const {
    for (std::size_t j = 0; j < row.cells.size(); ++j) {
      if (labels.contains({j, fold(row.cells[j])})) return true;
    }
    return false;
  }

  /// A title, a header or a row of units: it has no number, and cannot be a row of missing values.
  bool is_heading(const SampledRow& row) const {
    if (count_kind(row, CellKind::kNumber) > 0) return false;
    if (row.cells.size() == width && word_counts.has_values(row, 3)) return false;
    const Cells words = words_for_numbers(row);
    // Unlike "12kg", "-" or "#VALUE!", which are numbers gone wrong.
    const auto is_name = [](std::string_view word) { return word.find_first_of("0123456789+-.(#") != 0; };
    if ((width == 1 || has_label(row)) && std::ranges::none_of(words, is_name)) return false;
    const std::size_t filled = row.cells.size() - std::count(row.cells.begin(), row.cells.end(), "");
    return !words.empty() || (filled == 1 && count_kind(row, CellKind::kText) == 1);
  }

  /// A detail such as "Rows, 270". Only a header below it shows that it is not data.
  bool is_note(const SampledRow& row) const {
    if (kind_of(row.cells.front()) != CellKind::kText) return false;
    const std::size_t filled = row.cells.size() - count_kind(row, CellKind::kMissing);
    return row.cells.size() != width || (filled <= 2 && width > 2);
  }

  /// How many different names the row gives, or 0 if it is no header of this table.
  std::size_t header_score(const SampledRow& row) const {
    if (!is_heading(row) || row.cells.size() + 1 < width) return 0;
    std::set<std::string_view> names(row.cells.begin(), row.cells.end());
    names.erase("");
    if (names.size() > width) return 0;
    return names.size() > 1 || width <= 2 ? names.size() : 0;
  }
};

/// How many numbers the row has if they run 0, 1, 2, ..., and otherwise 0.
std::size_t counting_length(const SampledRow& row) {
  std::size_t next = 0;
  for (const std::string& cell : row.cells) {
    if (kind_of(cell) != CellKind::kNumber) continue;
    if (cell != std::to_string(next++)) return 0;
  }
  return next;
}

/// The same, but with a 0 allowed at either end: pandas gives that name to labels that are joined on.
std::size_t counting_length_beside_label(const SampledRow& row) {
  SampledRow features = row;
  if (features.cells.size() < 3) return 0;
  const auto first = features.cells.begin() + (features.cells.front().empty() ? 1 : 0);
  const auto label = features.cells.back() == "0" ? features.cells.end() - 1 : first;
  if (*label != "0") return 0;
  features.cells.erase(label);
  return counting_length(features);
}

/// Whether the first row is all whole numbers, above two columns or more in which nine cells of ten have a
/// decimal mark.
bool first_row_stands_out(const Sample& rows) {
  std::size_t columns = 0;
  for (std::size_t j = 0; j < rows.front().cells.size(); ++j) {
    if (!parse_count(rows.front().cells[j])) return false;
    const std::size_t marked = std::count_if(rows.begin() + 1, rows.end(), [j](const SampledRow& row) {
      return row.cell(j).find_first_of(".,") != std::string_view::npos;
    });
    if (10 * marked >= 9 * (rows.size() - 1)) ++columns;
  }
  return rows.size() > 3 && columns >= 2;
}

/// Whether the first row ends as a later one does, as it would with a label.
bool last_cell_recurs(const Sample& rows, std::size_t width) {
  const auto last = [width](const SampledRow& row) { return fold(row.cell(width - 1)); };
  return std::ranges::count(rows, last(rows.front()), last) > 1;
}

FirstRow judge_first_row(const Sample& rows, std::size_t width, TableKind kind) {
  if (rows.size() < 2) return FirstRow::kData;
  const std::size_t counted = counting_length(rows.front());
  if (counted >= 4 || (counted == 3 && !last_cell_recurs(rows, width))) return FirstRow::kCountsColumns;
  if (kind == TableKind::kMatrix) return FirstRow::kData;
  const std::size_t run = std::max(counted, counting_length_beside_label(rows.front()));
  const bool stands_out = first_row_stands_out(rows);
  if (run >= 4 || (run >= 2 && stands_out)) return FirstRow::kCountsColumns;
  return stands_out || run == 3 ? FirstRow::kUnlikeTheRest : FirstRow::kData;
}

/// Whether the first column holds words or whole numbers, and if `distinct`, none of them twice.
bool first_column_names_rows(const Sample& rows, bool distinct) {
  std::set<std::string_view> seen;
  return std::ranges::all_of(rows, [&](const SampledRow& row) {
    const std::string& cell = row.cells.front();
    return (parse_count(cell) || kind_of(cell) == CellKind::kText) && (seen.insert(cell).second || !distinct);
  });
}

/// Positions in the sample.
struct Start {
  std::optional<std::size_t> header;
  std::size_t data = 0;
};

/// The first row with the most names, among the headings and notes at the top.
std::optional<std::size_t> row_of_names(const Sample& sample, const Profile& profile) {
  std::optional<std::size_t> found;
  std::size_t best = 0;
  for (std::size_t k = 0; k < sample.size(); ++k) {
    if (!profile.is_heading(sample[k]) && !profile.is_note(sample[k])) break;
    const std::size_t score = profile.header_score(sample[k]);
    if (score > best) found = k;
    best = std::max(best, score);
  }
  return found;
}

/// pandas numbers the columns that have no names; a word or a blank among those shows that `row` is a header.
bool is_numbered_header(const SampledRow& row, const SampledRow& next, const Profile& profile,
                        TableKind kind) {
  const bool series = kind == TableKind::kMatrix && row.cells == std::vector<std::string>{"", "0"};
  const bool counts = counting_length(row) >= 2 || counting_length_beside_label(row) >= 3;
  const bool above_index = counts && row.cells.front().empty() && next.cells.front() == "0";
  return series || above_index || (counting_length(row) >= 3 && !profile.words_for_numbers(row).empty());
}

/// `header` is model.header.
Start find_start(const Sample& sample, const Profile& profile, std::optional<bool> header, char delimiter,
                 TableKind kind) {
  const std::optional<std::size_t> names = row_of_names(sample, profile);
  // A row of another width can only be a title.
  if (names && header == false)
    return {std::nullopt, *names + (sample[*names].cells.size() < profile.width ? 1 : 0)};
  std::size_t data = names ? *names + 1 : 0;
  while (data < sample.size() && profile.is_heading(sample[data]) && !profile.has_label(sample[data])) ++data;
  if (names || data == sample.size()) return {names, data};

  // No row has the names of this table. A header can still be the last heading, or the first row after it.
  const SampledRow& row = sample[data];
  const bool numbered = data + 1 < sample.size() && is_numbered_header(row, sample[data + 1], profile, kind);
  if (data > 0 && !numbered && profile.words_for_numbers(row).empty()) {
    // Names of the wrong count are no title: decimal commas may have split the cells below them.
    const bool names_above = delimiter != ' ' && count_kind(sample[data - 1], CellKind::kText) > 1;
    if (header.value_or(names_above)) return {data - 1, data};
  }
  return header.value_or(numbered) ? Start{data, data + 1} : Start{std::nullopt, data};
}

/// The most common number of cells in a row.
std::size_t usual_width(const Sample& sample) {
  std::map<std::size_t, std::size_t> votes;
  for (const SampledRow& row : sample) ++votes[row.cells.size()];
  return std::max_element(votes.rbegin(), votes.rend(),
                          [](const auto& a, const auto& b) { return a.second < b.second; })
      ->first;
}

/// In a table of words alone, a header is the first full row, if its words are not among the values.
Start find_start_of_words(const Sample& sample, const WordCounts& counts, std::size_t width,
                          std::optional<bool> header) {
  const auto first = std::ranges::find_if(sample, [&](const SampledRow& row) {
    return row.cells.size() == width && count_kind(row, CellKind::kText) > 1;
  });
  const std::size_t at = first - sample.begin();
  if (first == sample.end() || !header.value_or(!counts.has_values(*first, 2))) return {std::nullopt, at};
  return {at, at + 1};
}

void name_columns(TableShape& shape, SampledRow header, std::size_t width, const Lines& lines) {
  std::vector<std::string>& names = header.cells;
  while (names.size() > width && names.back().empty()) names.pop_back();
  // R's write.table leaves out the name of its column of row names, which start at 1 or are words.
  const std::string& corner = shape.rows.front().cells.front();
  if (names.size() + 1 == width && first_column_names_rows(shape.rows, true) &&
      (corner == "1" || kind_of(corner) == CellKind::kText)) {
    names.emplace(names.begin());
  }
  if (names.size() != width) {
    refuse(
        "{}: the header has {} names, but the rows have {} cells; give each column one name, in quotes "
        "if it holds the delimiter, or set model.header = false if this is a title",
        lines.where(header.line), names.size(), width);
  }
  shape.has_row_names = width > 1 && first_column_names_rows(shape.rows, false) &&
                        (names.front().empty() || names.front() == "Unnamed: 0");
  shape.has_header = true;
  shape.names = std::move(names);
}

}  // namespace

TableShape find_table_shape(const Lines& lines, RowSplitter& records, std::optional<bool> header,
                            TableKind kind) {
  Sample sample = take_sample(records);
  if (sample.empty()) refuse("{}: is empty; check that it was saved in full", lines.name());
  const Profile profile(sample);
  const bool words_alone = profile.width == 0 && kind == TableKind::kDataSet;
  std::size_t width = words_alone ? usual_width(sample) : profile.width;
  const Start start = words_alone ? find_start_of_words(sample, profile.word_counts, width, header)
                                  : find_start(sample, profile, header, records.delimiter(), kind);
  // Prose has rows of words too, but they do not repeat in columns.
  const auto repeats = [&](const SampledRow& row) { return profile.word_counts.has_values(row, 2); };
  if (width == 0 || start.data == sample.size() ||
      (words_alone && !header && !repeats(sample.back()) && !repeats(sample[start.data]))) {
    for (const std::string& cell : sample.back().cells)
      refuse_quoted_number(lines.where(sample.back().line), cell);
    refuse(
        "{}: no row of numbers was found from {} on; give LIBSVM, ARFF, .npy, or a table with commas, "
        "semicolons, tabs or spaces between its cells",
        lines.where(sample.front().line), cite(sample.front().cells.front()));
  }

  TableShape shape;
  for (std::size_t k = 0; k < start.data; ++k) {
    if (k != start.header) shape.skipped_lines.push_back(sample[k].line);
  }
  std::move(sample.begin() + start.data, sample.end(), std::back_inserter(shape.rows));
  // A long title can reach into columns that the table leaves empty.
  const auto is_named = [&](std::size_t j) { return start.header && !sample[*start.header].cell(j).empty(); };
  while (width > 1 && !is_named(width - 1) && is_blank_column(shape.rows, width - 1)) --width;

  if (start.header) {
    name_columns(shape, sample[*start.header], width, lines);
  } else {
    shape.names = records.leading_comment();
    if (shape.names.size() != width) shape.names.assign(width, "");
    if (!header) shape.first_row = judge_first_row(shape.rows, width, kind);
  }
  for (std::size_t j = 0; j < width; ++j) {
    // In the midst of a table with no header, such a column may only be missing its first values.
    const bool margin = shape.has_header || shape.blank_columns.size() == j;
    if (margin && shape.names[j].empty() && is_blank_column(shape.rows, j)) shape.blank_columns.push_back(j);
  }
  return shape;
}

}  // namespace twinsgd::data
