#include "data/row_splitter.hpp"

#include <algorithm>

#include "data/limits.hpp"
#include "data/numbers.hpp"
#include "data/words.hpp"

namespace twinsgd::data {
namespace {

/// Appends the quoted text that opens at `at` to `out`; returns the position after it, or npos.
std::size_t unquote(std::string_view text, std::size_t at, std::string& out) {
  for (++at; at < text.size(); ++at) {
    if (text[at] == '"' && (++at == text.size() || text[at] != '"')) return at;
    out += text[at];
  }
  return text.npos;
}

/// "#N/A" and "#12" can open a row of data, so a comment needs a blank or a second '#'.
bool is_table_comment(std::string_view line) {
  return line == "#" || line.starts_with("# ") || line.starts_with("##");
}

/// The delimiter of Excel's "sep=;" line.
std::optional<char> declared_delimiter(std::string_view line) {
  if (line.size() == 5 && fold(line.substr(0, 4)) == "sep=" && (line[4] & 0x80) == 0) return line[4];
  return std::nullopt;
}

/// The delimiter that splits the most lines; commas if none does.
char delimiter_of_words(const std::deque<std::string>& lines) {
  char best = ',';
  std::ptrdiff_t most = 0;
  for (const char candidate : {'\t', ';', '|', ','}) {
    const auto split = std::ranges::count_if(
        lines, [=](const std::string& line) { return line.find(candidate) != line.npos; });
    if (split > most) best = candidate;
    most = std::max(most, split);
  }
  return best;
}

/// The delimiter that yields the most numbers; the earlier candidate wins a tie.
char guess_delimiter(Lines& lines) {
  const auto& ahead = lines.look_ahead();
  if (const auto declared = ahead.empty() ? std::nullopt : declared_delimiter(ahead.front()))
    return *declared;
  char best = ',';
  std::size_t most = 0;
  Cells cells;
  std::string store;
  for (const char candidate : {'\t', ';', '|', ',', ' '}) {
    std::size_t numbers = 0;
    bool commas_are_in_numbers = true;
    for (const std::string& line : ahead) {
      if (is_table_comment(line) || !split_cells(line, candidate, cells, store)) continue;
      for (const std::string_view cell : cells) {
        const bool number = kind_of(cell) == CellKind::kNumber;
        numbers += number && cells.size() > 1;
        commas_are_in_numbers = commas_are_in_numbers && (number || cell.find(',') == cell.npos);
      }
    }
    // "1,5 yes" yields one number either way.
    if (numbers > most || (numbers == most && most > 0 && best == ',' && commas_are_in_numbers)) {
      best = candidate;
      most = numbers;
    }
    // Blanks would split at the tabs too, but lose the empty cells between them.
    if (best == '\t' && candidate == ',') break;
  }
  return most > 0 ? best : delimiter_of_words(ahead);
}

}  // namespace

bool split_cells(std::string_view text, char delimiter, Cells& cells, std::string& store) {
  const auto ends_cell = [delimiter](char c) { return delimiter == ' ' ? is_blank(c) : c == delimiter; };
  cells.clear();
  store.clear();
  store.reserve(text.size());  // It never grows past this, so views into it stay valid.
  if (delimiter == ' ') text = trim(text);
  for (std::size_t at = 0; at <= text.size() && cells.size() <= kMaxColumns; ++at) {
    while (at < text.size() && is_blank(text[at]) && (delimiter == ' ' || text[at] != delimiter)) ++at;
    const std::size_t begin = at;
    const std::size_t stored = store.size();
    const bool quoted = at < text.size() && text[at] == '"';
    if (quoted) at = unquote(text, at, store);
    if (at == text.npos) return false;
    const std::size_t tail = at;
    while (at < text.size() && !ends_cell(text[at])) ++at;
    // With text after the closing quote the cell stays as written, so that "1"2 is no number.
    const bool clean = quoted && trim(text.substr(tail, at - tail)).empty();
    cells.push_back(trim(clean ? std::string_view(store).substr(stored) : text.substr(begin, at - begin)));
  }
  return true;
}

CellKind kind_of(std::string_view cell) {
  if (parse_grouped_number(cell, '.') || parse_grouped_number(cell, ',') || parse_truth(cell)) {
    return CellKind::kNumber;
  }
  return is_missing(cell) ? CellKind::kMissing : CellKind::kText;
}

void refuse_quoted_number(std::string_view place, std::string_view cell) {
  if (cell.size() > 2 && cell.starts_with('\'') && cell.ends_with('\'') &&
      kind_of(cell.substr(1, cell.size() - 2)) == CellKind::kNumber)
    refuse("{}: {} is a number in single quotes; remove them, or save the file with double quotes", place,
           cite(cell));
}

RowSplitter::RowSplitter(Lines& lines, std::optional<char> delimiter)
    : lines_(lines), delimiter_(delimiter ? *delimiter : guess_delimiter(lines)) {}

void RowSplitter::split_across_lines() {
  constexpr std::size_t kMostLines = 100;
  const std::size_t first = lines_.number();
  joined_ = lines_.text();
  do {
    if (lines_.number() - first >= kMostLines || joined_.size() > kMaxLineBytes || !lines_.next_filled()) {
      refuse("{}: a quote is not closed within {} lines; close or delete it", lines_.where(first),
             kMostLines);
    }
    joined_.append(" ").append(lines_.text());
  } while (!split_cells(joined_, delimiter_, cells_, unquoted_));
}

bool RowSplitter::next() {
  std::size_t comment_line = last_comment_line_;
  while (lines_.next_filled()) {
    const std::string& text = lines_.text();
    const std::size_t line = lines_.number();
    if (line == 1 && declared_delimiter(text)) continue;
    if (is_table_comment(text)) {
      if (line_ == 0) comment_ = text.substr(1);
      // Octave opens each variable with this.
      if (line_ > 0 && text.starts_with("# name: "))
        refuse("{}: the file holds two variables or more; save one to a file", lines_.where(line));
      comment_line = line;
      continue;
    }
    if (!split_cells(text, delimiter_, cells_, unquoted_)) split_across_lines();
    if (cells_.size() > kMaxColumns) {
      refuse("{}: has more than the limit of {} columns; keep fewer, with one row to a line",
             lines_.where(line), kMaxColumns);
    }
    if (std::ranges::all_of(cells_, [](std::string_view cell) { return cell.empty(); })) continue;
    line_ = line;
    last_comment_line_ = comment_line;
    return true;
  }
  return false;
}

std::vector<std::string> RowSplitter::leading_comment() const {
  Cells cells;
  std::string store;
  if (!split_cells(comment_, delimiter_, cells, store)) return {};
  return {cells.begin(), cells.end()};
}

}  // namespace twinsgd::data
