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
  return std::count_if(row.cells.begin(), row.cells.end(),
                       [kind](const std::string& cell) { return kind_of(cell) == kind; });
}

bool is_blank_column(const Sample& rows, std::size_t j) {
  return std::all_of(rows.begin(), rows.end(),
                     [j](const SampledRow& row) { return j >= row.cells.size() || row.cells[j].empty(); });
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
      std::size_t numbers = 0;
      std::size_t words = 0;
      for (const SampledRow* row : voters) {
        const CellKind kind = j < row->cells.size() ? kind_of(row->cells[j]) : CellKind::kMissing;
        numbers += kind == CellKind::kNumber;
        words += kind == CellKind::kText;
      }
      numeric.push_back(numbers > 0 && numbers >= words);
      for (const SampledRow* row : voters) {
        if (numeric[j] || row->cells.size() < width || is_missing(row->cells[j])) continue;
        labels.emplace(j, fold(row->cells[j]));
      }
    }
  }

  bool has_word_for_number(const SampledRow& row) const {
    for (std::size_t j = 0; j < std::min(width, row.cells.size()); ++j) {
      if (numeric[j] && kind_of(row.cells[j]) == CellKind::kText) return true;
    }
    return false;
  }

  bool has_label(const SampledRow& row) const {
    for (std::size_t j = 0; j < row.cells.size(); ++j) {
      if (labels.contains({j, fold(row.cells[j])})) return true;
    }
    return false;
  }

  /// Unlike "12kg", "-" or "#VALUE!", which are numbers gone wrong.
  bool has_name_for_number(const SampledRow& row) const {
    for (std::size_t j = 0; j < std::min(width, row.cells.size()); ++j) {
      const std::string& cell = row.cells[j];
      if (numeric[j] && kind_of(cell) == CellKind::kText && cell.find_first_of("0123456789+-.(#") != 0)
        return true;
    }
    return false;
  }

  /// A title, a header or a row of units: it has no number, and cannot be a row of missing values.
  bool is_heading(const SampledRow& row) const {
    if (count_kind(row, CellKind::kNumber) > 0) return false;
    if (row.cells.size() == width && word_counts.has_values(row, 3)) return false;
    if ((width == 1 || has_label(row)) && !has_name_for_number(row)) return false;
    const auto filled = std::count_if(row.cells.begin(), row.cells.end(),
                                      [](const std::string& cell) { return !cell.empty(); });
    return has_word_for_number(row) || (filled == 1 && count_kind(row, CellKind::kText) == 1);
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

/// Whether the first row is all whole numbers, in two columns or more where every other row has a fraction or
/// a decimal point.
bool first_row_stands_out(const Sample& rows) {
  std::size_t columns = 0;
  for (std::size_t j = 0; j < rows.front().cells.size(); ++j) {
    if (!parse_count(rows.front().cells[j])) return false;
    const auto has_mark = [j](const SampledRow& row) {
      return j < row.cells.size() && row.cells[j].find_first_of(".,") != std::string::npos;
    };
    columns +=
        10 * std::size_t(std::count_if(rows.begin() + 1, rows.end(), has_mark)) >= 9 * (rows.size() - 1) ? 1
                                                                                                         : 0;
  }
  return rows.size() > 3 && columns >= 2;
}

bool last_cell_recurs(const Sample& rows, std::size_t width) {
  const auto last = [width](const SampledRow& row) {
    return row.cells.size() < width ? "" : fold(row.cells[width - 1]);
  };
  return std::any_of(rows.begin() + 1, rows.end(),
                     [&](const SampledRow& row) { return last(row) == last(rows.front()); });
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
  return std::all_of(rows.begin(), rows.end(), [&](const SampledRow& row) {
    const std::string& cell = row.cells.front();
    return (parse_count(cell) || kind_of(cell) == CellKind::kText) && (seen.insert(cell).second || !distinct);
  });
}

struct Start {
  std::optional<std::size_t> header;
  std::size_t data = 0;
};

Start find_start(const Sample& sample, const Profile& profile, std::optional<bool> header, char delimiter,
                 TableKind kind) {
  Start start;
  std::size_t best = 0;
  for (std::size_t k = 0; k < sample.size(); ++k) {
    if (!profile.is_heading(sample[k]) && !profile.is_note(sample[k])) break;
    const std::size_t score = profile.header_score(sample[k]);
    if (score > best) start.header = k;
    best = std::max(best, score);
  }
  // A row of another width can only be a title.
  if (header == false && start.header)
    return {std::nullopt, *start.header + (sample[*start.header].cells.size() < profile.width ? 1 : 0)};
  start.data = start.header ? *start.header + 1 : 0;
  while (start.data < sample.size() && profile.is_heading(sample[start.data]) &&
         !profile.has_label(sample[start.data])) {
    ++start.data;
  }
  if (start.header || start.data == sample.size()) return start;

  // pandas numbers the columns that have no names; a word or a blank among those shows the header.
  const SampledRow& row = sample[start.data];
  const bool counts = counting_length(row) >= 2 || counting_length_beside_label(row) >= 3;
  const bool series = kind == TableKind::kMatrix && row.cells == std::vector<std::string>{"", "0"};
  const bool numbered =
      start.data + 1 < sample.size() &&
      (series || (counts && row.cells.front().empty() && sample[start.data + 1].cells.front() == "0") ||
       (counting_length(row) >= 3 && profile.has_word_for_number(row)));
  // Names of the wrong count are no title: decimal commas may have split the cells below them.
  const bool names_above =
      start.data > 0 && delimiter != ' ' && count_kind(sample[start.data - 1], CellKind::kText) > 1;
  if (start.data > 0 && !numbered && !profile.has_word_for_number(row) && header.value_or(names_above)) {
    start.header = start.data - 1;
  } else if (header.value_or(numbered)) {
    start.header = start.data++;
  }
  return start;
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
  const auto first = std::find_if(sample.begin(), sample.end(), [&](const SampledRow& row) {
    return row.cells.size() == width && count_kind(row, CellKind::kText) > 1;
  });
  const std::size_t at = first - sample.begin();
  if (first == sample.end() || !header.value_or(!counts.has_values(*first, 2))) return {std::nullopt, at};
  return {at, at + 1};
}

void name_columns(TableShape& layout, SampledRow header, std::size_t width, const Lines& lines) {
  std::vector<std::string>& names = header.cells;
  while (names.size() > width && names.back().empty()) names.pop_back();
  // R's write.table leaves out the name of its column of row names, which start at 1 or are words.
  const std::string& corner = layout.rows.front().cells.front();
  if (names.size() + 1 == width && first_column_names_rows(layout.rows, true) &&
      (corner == "1" || kind_of(corner) == CellKind::kText)) {
    names.emplace(names.begin());
  }
  if (names.size() != width) {
    refuse(
        "{}: the header has {} names, but the rows have {} cells; give each column one name, in quotes "
        "if it holds the delimiter, or set model.header = false if this is a title",
        lines.where(header.line), names.size(), width);
  }
  layout.has_row_names = width > 1 && first_column_names_rows(layout.rows, false) &&
                         (names.front().empty() || names.front() == "Unnamed: 0");
  layout.has_header = true;
  layout.names = std::move(names);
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
  if (width == 0 || start.data == sample.size() ||
      (words_alone && !profile.word_counts.has_values(sample.back(), 2) &&
       !profile.word_counts.has_values(sample[start.data], 2) && !header)) {
    for (const std::string& cell : sample.back().cells)
      refuse_quoted_number(lines.where(sample.back().line), cell);
    refuse(
        "{}: no row of numbers was found from {} on; give LIBSVM, ARFF, .npy, or a table with commas, "
        "semicolons, tabs or spaces between its cells",
        lines.where(sample.front().line), cite(sample.front().cells.front()));
  }

  TableShape layout;
  for (std::size_t k = 0; k < start.data; ++k) {
    if (k != start.header) layout.skipped_lines.push_back(sample[k].line);
  }
  std::move(sample.begin() + start.data, sample.end(), std::back_inserter(layout.rows));
  // A long title can reach into columns that the table leaves empty.
  const auto is_named = [&](std::size_t j) {
    return start.header && j < sample[*start.header].cells.size() && !sample[*start.header].cells[j].empty();
  };
  while (width > 1 && !is_named(width - 1) && is_blank_column(layout.rows, width - 1)) --width;

  if (start.header) {
    name_columns(layout, sample[*start.header], width, lines);
  } else {
    layout.names = records.leading_comment();
    if (layout.names.size() != width) layout.names.assign(width, "");
    if (!header) layout.first_row = judge_first_row(layout.rows, width, kind);
  }
  for (std::size_t j = 0; j < width; ++j) {
    // In the midst of a table with no header, such a column may only be missing its first values.
    const bool margin = layout.has_header || layout.blank_columns.size() == j;
    if (margin && layout.names[j].empty() && is_blank_column(layout.rows, j))
      layout.blank_columns.push_back(j);
  }
  return layout;
}

}  // namespace twinsgd::data
