// Streams the lines of a text file as UTF-8, whatever its encoding and line ends.
#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>

#include "data/input.hpp"

namespace twinsgd::data {

/// Appends the next line as it is, and says whether a line end followed. It stops once `line` is longer than
/// `most`.
bool append_line(Input& input, std::string& line, std::size_t most);

class Lines {
 public:
  explicit Lines(Input input);

  const std::string& name() const { return input_.name(); }

  /// Moves to the next line; false at the end of the file.
  bool next();

  /// As next, but passes over blank lines and Markdown fences, and makes no-break spaces plain.
  bool next_filled();

  const std::string& text() const { return text_; }
  std::size_t number() const { return number_; }
  /// Whether the last line of the file has a line end; known once next has returned false.
  bool ends_in_newline() const { return ends_in_newline_; }

  /// "file, line N", to open a message.
  std::string where() const { return where(number_); }
  std::string where(std::size_t line) const;

  /// The lines that come next, without consuming them: enough to guess a format from.
  const std::deque<std::string>& look_ahead();

 private:
  bool read(std::string& line);

  Input input_;
  std::deque<std::string> ahead_;
  std::string text_;
  std::size_t number_ = 0;
  std::size_t lines_read_ = 0;
  bool ends_in_newline_ = false;
};

}  // namespace twinsgd::data
