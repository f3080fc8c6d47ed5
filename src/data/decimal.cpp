#include "data/decimal.hpp"

#include "data/numbers.hpp"
#include "data/words.hpp"

namespace twinsgd::data {

std::optional<double> DecimalReader::read(std::string_view cell, std::size_t line, std::size_t column) {
  if (proven_) {
    if (const auto value = given_ ? parse_grouped_number(cell, mark_) : parse_number(cell, mark_))
      return value;
  }
  if (cell.find('.') == cell.npos && cell.find(',') == cell.npos) return parse_grouped_number(cell, mark_);
  const auto with_point = parse_grouped_number(cell, '.');
  const auto with_comma = parse_grouped_number(cell, ',');
  if (!with_point && !with_comma) return std::nullopt;

  const bool either = with_point && with_comma;
  const char mark = (either ? cell.find('.') != cell.npos : with_point.has_value()) ? '.' : ',';
  if (given_) {
    refuse("{}, column {}: {} does not have the decimal mark \"{}\"; correct it, or change model.decimal",
           lines_.where(line), column + 1, cite(cell), mark_);
  }
  if (first_cell_.empty()) {
    first_cell_ = cell;
    first_line_ = line;
    mark_ = mark;
  } else if (mark != mark_) {
    refuse(
        "{}, column {}: {} and {} on line {} disagree on the decimal mark, or one has a thousands "
        "separator; {}",
        lines_.where(line), column + 1, cite(cell), cite(first_cell_), first_line_, remedy_);
  }
  proven_ = proven_ || !either;
  return mark == '.' ? with_point : with_comma;
}

void DecimalReader::check_settled(char delimiter) const {
  // Semicolons are the habit of the locales that write a thousand as 1.000.
  if (proven_ || first_cell_.empty() || (mark_ == '.' && delimiter != ';')) return;
  refuse("{}: the \"{}\" in {} could be a decimal mark or a thousands separator; {}",
         lines_.where(first_line_), mark_, cite(first_cell_), remedy_);
}

}  // namespace twinsgd::data
