// Streams the rows of one of an output folder's CSV files.
#pragma once

#include <cstdint>
#include <filesystem>

#include "data/row_splitter.hpp"

namespace twinsgd::report {

/// The whole of `text` as a number, or `kNoValue`.
double parsed_number(std::string_view text);

/// Throws an InputError that names the file, the line (unless it is 0) and the remedy.
[[noreturn]] void reject_file(const std::filesystem::path& file, std::size_t line, std::string_view fault);

/// Opens a file that the folder must have.
data::Input open_required(const std::filesystem::path& file);

/// RFC 4180, with or without a byte-order mark and CRLF. Memory is bounded by the longest row.
class CsvReader {
 public:
  static constexpr std::size_t absent = SIZE_MAX;

  /// With swept keys, the header must be `point` and then those keys.
  explicit CsvReader(const std::filesystem::path& file, const std::vector<std::string>& swept_keys = {});

  /// A fixed column. The swept ones are passed over, because they may have the same name.
  std::size_t column(std::string_view name) const;
  /// Likewise, but `absent` if there is none; its cells then read as empty.
  std::size_t optional_column(std::string_view name) const;

  /// Moves to the next row, if there is one. Views of the previous row become invalid.
  bool next();
  /// The cell, less the apostrophe that guards it against spreadsheets.
  std::string_view text(std::size_t index) const;
  /// The cell as a number; `kNoValue` if it is empty.
  double value(std::size_t index) const;

  [[noreturn]] void reject(std::string_view fault) const;

 private:
  bool read_record();

  data::Input input_;
  std::string record_, unquoted_;
  std::size_t line_ = 0, lines_read_ = 0;
  std::size_t swept_ = 0;
  std::vector<std::string> header_;
  std::vector<std::string_view> cells_;
};

}  // namespace twinsgd::report
