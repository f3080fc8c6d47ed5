// Splits delimited text into rows of cells, guessing the delimiter.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/lines.hpp"

namespace twinsgd::data {

using Cells = std::vector<std::string_view>;

/// False if a quote is left open. Stops once there are too many cells. Quoted cells point into `store`.
bool split_cells(std::string_view text, char delimiter, Cells& cells, std::string& store);

/// What a cell seems to hold, before the decimal mark is known.
enum class CellKind { kMissing, kNumber, kText };
CellKind kind_of(std::string_view cell);

/// Refuses a cell such as '1.5', which would otherwise pass for a word.
void refuse_quoted_number(std::string_view place, std::string_view cell);

class RowSplitter {
 public:
  RowSplitter(Lines& lines, std::optional<char> delimiter);

  char delimiter() const { return delimiter_; }

  /// Moves to the next row that has anything in it; false at the end of the file.
  bool next();

  /// Trimmed and unquoted; valid until the next row.
  const Cells& cells() const { return cells_; }
  std::size_t line() const { return line_; }

  /// Of the last comment that has had a row after it; 0 if none.
  std::size_t last_comment_line() const { return last_comment_line_; }

  /// The cells of the last comment above the first row, where numpy.savetxt puts its header.
  std::vector<std::string> leading_comment() const;

 private:
  void split_across_lines();

  Lines& lines_;
  char delimiter_;
  Cells cells_;
  std::string joined_;
  std::string unquoted_;
  std::string comment_;
  std::size_t line_ = 0;
  std::size_t last_comment_line_ = 0;
};

}  // namespace twinsgd::data
