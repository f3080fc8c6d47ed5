// Reads the numbers of one table, holding them all to one decimal mark.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "data/lines.hpp"

namespace twinsgd::data {

/// Learns the mark from the first number that can have only one: 0,5 and 1,234.5 can, but 1,234 cannot.
class DecimalReader {
 public:
  /// `remedy` closes the messages.
  DecimalReader(const Lines& lines, std::optional<char> mark, std::string_view remedy)
      : lines_(lines), remedy_(remedy), mark_(mark.value_or('.')), given_(mark), proven_(mark) {}

  char mark() const { return mark_; }

  /// Nothing if the cell is no number. Refuses a number with the other mark.
  std::optional<double> read(std::string_view cell, std::size_t line, std::size_t column);

  /// Refuses a table in which every mark could as well set off thousands.
  void check_settled(char delimiter) const;

 private:
  const Lines& lines_;
  std::string_view remedy_;
  char mark_;
  bool given_;
  bool proven_;
  std::string first_cell_;  ///< The first with a mark.
  std::size_t first_line_ = 0;
};

}  // namespace twinsgd::data
