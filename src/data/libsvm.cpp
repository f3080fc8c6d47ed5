// Reads the sparse `label index:value ...` format of LIBSVM and SVMlight.
#include <algorithm>
#include <cmath>
#include <cstdint>

#include "data/block_queue.hpp"
#include "data/formats.hpp"
#include "data/limits.hpp"
#include "data/numbers.hpp"
#include "data/words.hpp"

namespace twinsgd::data {
namespace {

std::string_view before_comment(std::string_view line) { return line.substr(0, line.find('#')); }

/// Holds the entries sparsely until d is known, so that a set too large is refused before it is allocated.
class SparseRows {
 public:
  SparseRows(const Lines& lines, const DataOptions& options) : lines_(lines), options_(options) {}

  std::size_t base() const { return options_.index_base.value_or(last_line_of_[0] != 0 ? 0 : 1); }
  std::size_t width() const { return std::max(end_, base()) - base(); }

  void add_row(std::string_view entries) {
    std::uint16_t count = 0;
    for (auto word = take_word(entries); !word.empty(); word = take_word(entries)) {
      if (word.starts_with("qid:")) continue;
      const std::size_t colon = word.find(':');
      const auto index = parse_count(word.substr(0, colon));
      if (colon == word.npos || !index) {
        refuse("{}: {} is not a LIBSVM index:value pair; {}", lines_.where(), cite(word),
               lines_.number() == 1 ? "if this line is a header, delete it or set model.header = true"
                                    : "correct or delete it");
      }
      note_index(*index, word.substr(0, colon));
      indices_.push(static_cast<std::uint16_t>(*index));
      values_.push(value_of(word.substr(colon + 1), *index));
      ++count;
    }
    counts_.push_back(count);
    check_data_size(lines_.name(), counts_.size(), width());
  }

  Array make_dense() {
    Array dense{counts_.size(), width(), {}};
    const std::size_t first = base();
    dense.values.reserve(dense.rows * dense.columns);
    for (const std::uint16_t count : counts_) {
      const std::size_t row = dense.values.size();
      dense.values.resize(row + dense.columns);
      for (std::size_t k = 0; k < count; ++k) dense.values[row + indices_.pop() - first] = values_.pop();
    }
    return dense;
  }

 private:
  void note_index(std::uint64_t index, std::string_view text) {
    if (index > kMaxDimension) {
      refuse(
          "{}: index {} makes the set too wide to hold densely (the limit is d = {}); keep fewer features, "
          "or project them down",
          lines_.where(), cite(text), kMaxDimension);
    }
    if (index == 0 && options_.index_base == 1) {
      refuse("{}: has index 0, but model.index_base is 1; set it to 0", lines_.where());
    }
    if (std::exchange(last_line_of_[index], lines_.number()) == lines_.number()) {
      refuse("{}: duplicate index {}; give each index once in a row", lines_.where(), index);
    }
    end_ = std::max<std::size_t>(end_, index + 1);
  }

  double value_of(std::string_view text, std::uint64_t index) const {
    const auto value = parse_number(text, options_.decimal.value_or('.'));
    if (value && std::isfinite(*value)) return *value;
    // "3:" is a line cut short, not a way to mark a missing value.
    const bool missing = !text.empty() && options_.is_missing(text);
    if (missing && options_.missing != Missing::kError) return NAN;
    const std::string place = formatted("{}, index {}", lines_.where(), index);
    if (missing) refuse_missing(place, text);
    refuse("{}: {} is not a finite number; correct it{}", place, cite(text),
           text.find_first_of(".,") != text.npos ? ", or set model.decimal to its decimal mark" : "");
  }

  const Lines& lines_;
  const DataOptions& options_;
  BlockQueue<std::uint16_t> indices_;
  BlockQueue<double> values_;
  std::vector<std::uint16_t> counts_;
  std::vector<std::size_t> last_line_of_ = std::vector<std::size_t>(kMaxDimension + 1);
  std::size_t end_ = 0;  ///< One past the largest index.
};

}  // namespace

bool looks_like_libsvm(Lines& lines) {
  std::size_t alike = 0;
  std::size_t unlike = 0;
  std::size_t bare = 0;
  for (const std::string& line : lines.look_ahead()) {
    std::string_view rest = before_comment(line);
    const std::string_view label = take_word(rest);
    const std::string_view pair = take_word(rest);
    const std::size_t colon = pair.find(':');
    const std::string_view index = pair.substr(0, colon);
    // A table that opens with a date and a time has a colon there too, but no number on either side.
    if (colon != pair.npos && (index == "qid" || parse_number(index)) &&
        (parse_number(label) || (parse_number(pair.substr(colon + 1)) && rest.find(':') != rest.npos))) {
      ++alike;
    } else if (!pair.empty() || label.find_first_of(",;|") != label.npos) {
      ++unlike;
    } else if (parse_number(label)) {
      ++bare;
    }
  }
  // A row of zeros is its label alone, and no table of data has only one column.
  return alike > 0 ? alike >= unlike : bare > 0 && unlike == 0;
}

RawDataSet read_libsvm(Lines& lines, const DataOptions& options) {
  RawDataSet raw;
  raw.source = lines.name();
  SparseRows rows(lines, options);
  bool skip_header = options.header.value_or(false);
  while (lines.next_filled()) {
    std::string_view rest = before_comment(lines.text());
    const std::string_view label = take_word(rest);
    if (label.empty()) continue;
    if (std::exchange(skip_header, false)) {
      if (rest.find(':') == rest.npos) continue;
      refuse("{}: is a row of LIBSVM data, not a header; remove model.header", lines.where());
    }
    const auto number = parse_number(label, options.decimal.value_or('.'));
    if (!number && !options.is_missing(label)) {
      refuse("{}: a LIBSVM row starts with one number, its label, not {}; correct or delete the line",
             lines.where(), cite(label));
    }
    rows.add_row(rest);
    if (const auto fault = raw.labels.add(label, options, number)) refuse("{}: {}", lines.where(), *fault);
  }
  raw.format = formatted("LIBSVM, indices from {}", rows.base());
  raw.index_base = int(rows.base());
  raw.columns =
      choose_columns(raw.source, std::vector<std::string>(rows.width()), options, LabelPlace::kApart);
  raw.features = rows.make_dense();
  keep_columns(raw.features, raw.columns.features);
  for (std::size_t j = 0; j < raw.features.columns; ++j) mark_missing_numbers(raw, j, options);
  return raw;
}

}  // namespace twinsgd::data
