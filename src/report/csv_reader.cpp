#include "report/csv_reader.hpp"

#include <fast_float/fast_float.h>

#include "report/text.hpp"
#include "store/schema.hpp"
#include "support/format.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd::report {
namespace {

constexpr std::size_t kLongestCell = 1 << 20;

bool parse_whole(std::string_view text, double& value) {
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

}  // namespace

double parsed_number(std::string_view text) {
  double value = 0;
  return parse_whole(text, value) ? value : kNoValue;
}

void reject_file(const std::filesystem::path& file, std::size_t line, std::string_view fault) {
  throw InputError(formatted("{}{}: {}. Repeat the command that made this folder to write the file again.",
                             file.string(), line > 0 ? ":" + std::to_string(line) : "", fault));
}

data::Input open_required(const std::filesystem::path& file) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(file, ignored))
    reject_file(file, 0, "there is no such file");
  return data::open_file(file);
}

CsvReader::CsvReader(const std::filesystem::path& file, const std::vector<std::string>& swept_keys)
    : input_(open_required(file)), swept_(swept_keys.size()) {
  if (input_.peek(3).starts_with("\uFEFF")) input_.skip(3);
  if (!read_record()) reject_file(file, 1, "the header row is missing");
  header_.assign(cells_.begin(), cells_.end());
  for (std::size_t k = 0; k < swept_; ++k) {
    if (text(k + 1) != swept_keys[k]) {
      reject(formatted("column {} should be '{}', a swept key in run.json", k + 2, swept_keys[k]));
    }
  }
}

std::size_t CsvReader::optional_column(std::string_view name) const {
  for (std::size_t i = 0; i < header_.size(); ++i) {
    if ((i == 0 || i > swept_) && header_[i] == name) return i;
  }
  return absent;
}

std::size_t CsvReader::column(std::string_view name) const {
  const std::size_t index = optional_column(name);
  if (index == absent) reject_file(input_.name(), 1, formatted("the header has no column '{}'", name));
  return index;
}

bool CsvReader::next() {
  if (!read_record()) return false;
  if (cells_.size() != header_.size()) {
    reject(
        formatted("the row has {}, but the header has {}", counted(cells_.size(), "cell"), header_.size()));
  }
  return true;
}

std::string_view CsvReader::text(std::size_t index) const {
  if (index >= cells_.size()) return {};
  const std::string_view cell = cells_[index];
  return cell.starts_with('\'') && reads_as_formula(cell.substr(1)) ? cell.substr(1) : cell;
}

double CsvReader::value(std::size_t index) const {
  const std::string_view cell = text(index);
  double result = kNoValue;
  if (!cell.empty() && !parse_whole(cell, result)) {
    reject(formatted("'{}' in column '{}' is not a number", shortened(cell, 40), header_[index]));
  }
  return result;
}

void CsvReader::reject(std::string_view fault) const { reject_file(input_.name(), line_, fault); }

bool CsvReader::read_record() {
  for (record_.clear(); record_.empty(); line_ = ++lines_read_) {
    if (input_.peek().empty()) return false;
    data::append_line(input_, record_, SIZE_MAX);
  }
  while (!data::split_cells(record_, ',', cells_, unquoted_)) {
    // The cell cannot end before another quote.
    for (const std::size_t open = record_.size(); record_.find('"', open) == std::string::npos;
         ++lines_read_) {
      if (input_.peek().empty() || record_.size() - open > kLongestCell) reject("a quote is never closed");
      data::append_line(input_, record_ += '\n', SIZE_MAX);
    }
  }
  return true;
}

}  // namespace twinsgd::report
