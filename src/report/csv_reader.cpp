#include "report/csv_reader.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "report/text.hpp"
#include "store/schema.hpp"
#include "support/format.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd::report {
namespace {

/// std::find, at the speed of memchr.
char* find_byte(char* first, char* last, char byte) {
  void* found = std::memchr(first, byte, static_cast<std::size_t>(last - first));
  return found != nullptr ? static_cast<char*>(found) : last;
}

bool parse_whole(std::string_view text, double& value) {
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

}  // namespace

double parsed_number(std::string_view text) {
  double value = 0;
  return parse_whole(text, value) ? value : no_value;
}

void reject_file(const std::filesystem::path& file, std::size_t line, std::string_view fault) {
  throw InputError(formatted("{}{}: {}. Repeat the command that made this folder to write the file again.",
                             file.string(), line > 0 ? ":" + std::to_string(line) : "", fault));
}

OpenFile open_required(const std::filesystem::path& file) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) reject_file(file, 0, "there is no such file");
  OpenFile stream(std::fopen(file.c_str(), "rb"), [](std::FILE* open) { return std::fclose(open); });
  if (!stream) {
    throw InputError(formatted("{}: {}. Check its permissions.", file.string(), std::strerror(errno)));
  }
  return stream;
}

CsvReader::CsvReader(const std::filesystem::path& file, const std::vector<std::string>& swept_keys)
    : path_(file), file_(open_required(file)), buffer_(1 << 16, '\0'), swept_(swept_keys.size()) {
  refill();
  if (std::string_view(buffer_.data(), end_).starts_with("\xEF\xBB\xBF")) begin_ = 3;
  if (!read_record()) reject_file(path_, 1, "the header row is missing");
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
  if (index == absent) reject_file(path_, 1, formatted("the header has no column '{}'", name));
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
  double result = no_value;
  if (!cell.empty() && !parse_whole(cell, result)) {
    reject(formatted("'{}' in column '{}' is not a number", shortened(cell, 40), header_[index]));
  }
  return result;
}

void CsvReader::reject(std::string_view fault) const { reject_file(path_, line_, fault); }

bool CsvReader::refill() {
  std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  end_ -= begin_;
  begin_ = 0;
  if (end_ == buffer_.size()) buffer_.resize(2 * end_);
  const std::size_t count = std::fread(buffer_.data() + end_, 1, buffer_.size() - end_, file_.get());
  if (std::ferror(file_.get()) != 0) {
    throw RuntimeError(formatted("cannot read {}: {}", path_.string(), std::strerror(errno)));
  }
  end_ += count;
  return count > 0;
}

bool CsvReader::read_record() {
  for (bool more = true;;) {
    char* const first = buffer_.data() + begin_;
    char* const limit = buffer_.data() + end_;
    // A newline ends the record only after an even number of quotes.
    char* last = first;
    bool quoted = false;
    std::size_t lines = 1;
    for (;; ++last, ++lines) {
      char* quote = last;
      last = find_byte(last, limit, '\n');
      for (; (quote = find_byte(quote, last, '"')) != last; ++quote) quoted = !quoted;
      if (!quoted || last == limit) break;
    }
    if (last == limit && more) {
      more = refill();
      continue;
    }
    if (first == limit) return false;
    line_ = next_line_;
    next_line_ += lines;
    if (quoted) reject("a quote is never closed");
    begin_ = std::min(static_cast<std::size_t>(last - buffer_.data()) + 1, end_);
    if (last > first && last[-1] == '\r') --last;
    if (last == first) continue;
    split(first, last);
    return true;
  }
}

void CsvReader::split(char* first, char* last) {
  cells_.clear();
  for (;; ++first) {
    char* const start = first;
    if (first == last || *first != '"') {
      first = find_byte(first, last, ',');
      cells_.emplace_back(start, first);
    } else {
      char* out = start;  // Unquoting only shortens a cell, so it is done in place.
      for (++first; first < last; ++first) {
        if (*first == '"' && (++first == last || *first != '"')) break;
        *out++ = *first;
      }
      if (first != last && *first != ',') reject("text follows a closing quote");
      cells_.emplace_back(start, out);
    }
    if (first == last) return;
  }
}

}  // namespace twinsgd::report
