// Reads real matrices in the Matrix Market format: coordinate or array, general or symmetric.
#include <cmath>

#include "data/formats.hpp"
#include "data/limits.hpp"
#include "data/numbers.hpp"
#include "data/words.hpp"
#include "support/contains.hpp"

namespace twinsgd::data {
namespace {

struct Banner {
  bool coordinate;
  bool pattern;
  bool symmetric;
};

Banner read_banner(Lines& lines) {
  const std::string text = lines.next_filled() ? fold(lines.text()) : "";
  std::string_view rest = text;
  take_word(rest);
  const auto choose = [&](std::initializer_list<std::string_view> allowed) {
    const std::string_view word = take_word(rest);
    if (contains(allowed, word)) return word;
    refuse(
        "{}: cannot read a Matrix Market file that is {}; save it as \"matrix\", \"coordinate\" or "
        "\"array\", \"real\", and \"general\" or \"symmetric\"",
        lines.where(), cite(word));
  };
  choose({"matrix"});
  const bool coordinate = choose({"coordinate", "array"}) == "coordinate";
  const bool pattern = choose({"real", "double", "integer", coordinate ? "pattern" : "real"}) == "pattern";
  return {coordinate, pattern, choose({"general", "symmetric"}) == "symmetric"};
}

/// The words of the lines after the banner.
class MarketWords {
 public:
  explicit MarketWords(Lines& lines) : lines_(lines) {}

  bool next_line() {
    while (lines_.next_filled()) {
      rest_ = trim(std::string_view(lines_.text()).substr(0, lines_.text().find('%')));
      if (!rest_.empty()) return true;
    }
    return false;
  }

  std::uint64_t count(std::string_view what) {
    const std::string_view word = take_word(rest_);
    if (const auto value = parse_count(word)) return *value;
    refuse("{}: {} is not {}; write a whole number there", lines_.where(), cite(word), what);
  }

  double value() {
    const std::string_view word = take_word(rest_);
    const auto number = parse_number(word);
    if (number && std::isfinite(*number)) return *number;
    refuse("{}: {} is not a finite number; write one, with a decimal point", lines_.where(), cite(word));
  }

  void end_line() {
    if (rest_.empty()) return;
    refuse("{}: {} is more than the banner calls for; correct the line or the banner", lines_.where(),
           cite(trim(rest_)));
  }

 private:
  Lines& lines_;
  std::string_view rest_;
};

}  // namespace

bool looks_like_matrix_market(Lines& lines) {
  for (const std::string& line : lines.look_ahead()) {
    if (trim(line).empty() || line.starts_with("```")) continue;
    const std::string banner = fold(line);
    return banner.starts_with("%%matrixmarket") || banner.starts_with("%matrixmarket");
  }
  return false;
}

Array read_matrix_market(Lines& lines) {
  const Banner banner = read_banner(lines);
  MarketWords words(lines);
  if (!words.next_line()) refuse("{}: is truncated before the line of sizes; fetch it again", lines.name());
  const std::uint64_t rows = words.count("a number of rows");
  const std::uint64_t columns = words.count("a number of columns");
  check_matrix_shape(lines.where(), rows, columns);
  if (banner.symmetric && rows != columns) {
    refuse("{}: a symmetric matrix cannot be {} x {}; declare it general", lines.where(), rows, columns);
  }
  const std::uint64_t room = banner.symmetric ? rows * (rows + 1) / 2 : rows * columns;
  const std::uint64_t entries = banner.coordinate ? words.count("a number of entries") : room;
  words.end_line();
  if (entries > kMaxRows)
    refuse("{}: claims {} entries, but a file may have at most {} lines; correct the count", lines.where(),
           entries, kMaxRows);

  Array matrix{rows, columns, std::vector<double>(rows * columns)};
  std::vector<bool> given(rows * columns);
  std::uint64_t i = 0;
  std::uint64_t j = 0;
  for (std::uint64_t entry = 0; entry < entries; ++entry) {
    if (!words.next_line()) {
      refuse("{}: is truncated after {} of {} entries; fetch it again, or correct the sizes", lines.where(),
             entry, entries);
    }
    if (banner.coordinate) {
      i = words.count("a row number") - 1;
      j = words.count("a column number") - 1;
      if (i >= rows || j >= columns) {
        refuse("{}: entry ({}, {}) is outside the {} x {} matrix; count rows and columns from 1",
               lines.where(), i + 1, j + 1, rows, columns);
      }
    }
    if (banner.symmetric && i != j && given[j * columns + i]) {
      refuse(
          "{}: entry ({}, {}) is a duplicate of ({}, {}); give one triangle, or declare the matrix general",
          lines.where(), i + 1, j + 1, j + 1, i + 1);
    }
    const double value = banner.pattern ? 1 : words.value();
    words.end_line();
    // Repeated entries add, as they do in SciPy and MATLAB.
    const double sum = given[i * columns + j] ? matrix.values[i * columns + j] + value : value;
    if (!std::isfinite(sum))
      refuse("{}: the entries at ({}, {}) overflow; rescale them", lines.where(), i + 1, j + 1);
    matrix.values[i * columns + j] = sum;
    given[i * columns + j] = true;
    if (banner.symmetric) matrix.values[j * columns + i] = sum;
    // An array runs down each column, from the diagonal if it is symmetric.
    if (++i == rows) {
      ++j;
      i = banner.symmetric ? j : 0;
    }
  }
  if (words.next_line()) {
    refuse("{}: goes on past the {} entries declared; correct the sizes or the banner", lines.where(),
           entries);
  }
  return matrix;
}

}  // namespace twinsgd::data
