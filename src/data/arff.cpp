// Reads Weka's ARFF, dense or sparse.
#include <cmath>
#include <optional>
#include <set>

#include "data/block_queue.hpp"
#include "data/formats.hpp"
#include "data/limits.hpp"
#include "data/numbers.hpp"
#include "data/suspects.hpp"
#include "data/words.hpp"

namespace twinsgd::data {
namespace {

/// A name or a value. Only a bare question mark is a missing value.
struct Token {
  std::string text;
  bool quoted = false;

  bool is_missing() const { return !quoted && text == "?"; }
};

/// The tokens of each line that is more than a comment.
class Tokens {
 public:
  explicit Tokens(Lines& lines) : lines_(lines) {}

  bool next_line() {
    while (lines_.next_filled()) {
      rest_ = lines_.text();
      if (!at_end()) return true;
    }
    return false;
  }

  bool at_end() {
    rest_ = trim(rest_);
    return rest_.empty() || rest_.front() == '%';
  }

  bool sees(char mark) { return !at_end() && rest_.front() == mark; }

  bool take(char mark) {
    const bool found = sees(mark);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  Token take_token(std::string_view what) {
    if (sees('\'') || sees('"')) return take_quoted();
    const std::string_view word = rest_.substr(0, rest_.find_first_of(" \t,{}%"));
    if (word.empty()) unexpected(what);
    rest_.remove_prefix(word.size());
    return {std::string(word)};
  }

  [[noreturn]] void unexpected(std::string_view what) {
    refuse("{}: ARFF needs {} here, not {}; correct the line", lines_.where(), what,
           at_end() ? "the line's end" : cite(rest_));
  }

 private:
  Token take_quoted() {
    Token token{{}, true};
    for (std::size_t at = 1; at < rest_.size(); ++at) {
      if (rest_[at] == rest_.front()) {
        rest_.remove_prefix(at + 1);
        return token;
      }
      if (rest_[at] == '\\' && at + 1 < rest_.size()) ++at;
      token.text += rest_[at];
    }
    refuse("{}: a quote is not closed; close it, or write \\ before it", lines_.where());
  }

  Lines& lines_;
  std::string_view rest_;
};

struct Attribute {
  enum class Type { kNumeric, kNominal, kText };

  std::string name;
  Type type = Type::kNumeric;
  std::set<std::string> values;  ///< Of a nominal one.
  bool all_numbers = true;       ///< Whether they are.
  std::optional<Token> omitted;  ///< What a sparse row means by leaving it out.
};

Attribute read_attribute(Tokens& tokens, const Lines& lines) {
  Attribute attribute;
  attribute.name = tokens.take_token("the attribute's name").text;
  if (tokens.take('{')) {
    attribute.type = Attribute::Type::kNominal;
    do {
      const Token value = tokens.take_token("a nominal value, or }");
      if (!attribute.omitted) attribute.omitted = value;
      attribute.all_numbers = attribute.all_numbers && parse_number_or_truth(value.text);
      attribute.values.insert(value.text);
      tokens.take(',');
    } while (!tokens.take('}'));
    return attribute;
  }
  // A range or a date's format may follow.
  const std::string word = fold(tokens.take_token("the attribute's type").text);
  const std::string type = word.substr(0, word.find('['));
  if (type == "string" || type == "date") {
    attribute.type = Attribute::Type::kText;
  } else if (type == "numeric" || type == "real" || type == "integer") {
    attribute.omitted = Token{"0"};
  } else {
    refuse(
        "{}: the type {} cannot be read; use numeric, string, date or {{a, b}}, and quote a name with blanks",
        lines.where(), cite(type));
  }
  return attribute;
}

std::vector<Attribute> read_declarations(Tokens& tokens, const Lines& lines) {
  std::vector<Attribute> attributes;
  while (tokens.next_line()) {
    const std::string keyword = fold(tokens.take_token("@relation, @attribute or @data").text);
    if (keyword == "@data") {
      if (!tokens.at_end()) tokens.unexpected("a new line");
      return attributes;
    }
    if (keyword == "@relation") continue;
    if (keyword != "@attribute") {
      refuse(
          "{}: ARFF needs @relation, @attribute or @data here, not {}; correct the line, or open it with %",
          lines.where(), cite(keyword));
    }
    attributes.push_back(read_attribute(tokens, lines));
    if (attributes.size() > kMaxColumns) check_data_size(lines.where(), 0, attributes.size());
  }
  refuse("{}: has no @data line; check that it was saved in full", lines.name());
}

/// A sparse row leaves some cells without a token.
using ArffRow = std::vector<std::optional<Token>>;

void read_dense_row(Tokens& tokens, const Lines& lines, ArffRow& row) {
  std::size_t count = 0;
  for (; !tokens.at_end() && !tokens.sees('{'); ++count) {
    Token value = tokens.take_token("a value, or ? for a missing one,");
    if (count < row.size()) row[count] = std::move(value);
    tokens.take(',');
  }
  if (count != row.size()) {
    refuse(
        "{}: has {} values, but there are {} attributes; correct the line, and quote a value with blanks or "
        "commas",
        lines.where(), count, row.size());
  }
}

void read_sparse_row(Tokens& tokens, const Lines& lines, ArffRow& row) {
  row.assign(row.size(), std::nullopt);
  while (!tokens.take('}')) {
    const std::string word = tokens.take_token("an index, or }").text;
    const std::uint64_t index = parse_count(word).value_or(row.size());
    if (index >= row.size() || row[index]) {
      refuse("{}: {} is not a new index from 0 to {}; give each once", lines.where(), cite(word),
             row.size() - 1);
    }
    row[index] = tokens.take_token("a value");
    tokens.take(',');
  }
  tokens.take(',');
}

void read_row(Tokens& tokens, const Lines& lines, ArffRow& row) {
  tokens.take('{') ? read_sparse_row(tokens, lines, row) : read_dense_row(tokens, lines, row);
  if (tokens.take('{') && !(parse_number(tokens.take_token("a weight").text) == 1 && tokens.take('}')))
    refuse("{}: has a weight, but rows are drawn uniformly; remove it, or repeat the row", lines.where());
  if (!tokens.at_end()) tokens.unexpected("a new line");
}

class ArffCells {
 public:
  ArffCells(const Lines& lines, const std::vector<Attribute>& attributes, const DataOptions& options,
            RawDataSet& raw)
      : lines_(lines), attributes_(attributes), options_(options), raw_(raw) {}

  double feature(const ArffRow& row, std::size_t row_number, std::size_t j) {
    const std::size_t column = raw_.columns.features[j];
    const Attribute& attribute = attributes_[column];
    const Token& cell = cell_of(row, column);
    const bool numeric = attribute.type == Attribute::Type::kNumeric;
    if (is_absent(cell, numeric)) {
      if (options_.missing == Missing::kError) refuse_missing(place(column), cell.text);
      return NAN;
    }
    const auto fault = [&] { return not_a_number(place(column), cell.text); };
    if (numeric || (attribute.type == Attribute::Type::kNominal && attribute.all_numbers)) {
      const auto value = parse_number_or_truth(cell.text);
      if (!value || !std::isfinite(*value)) refuse("{}", fault());
      return *value;
    }
    raw_.text.add(j, row_number, cell.text, options_.one_hot, fault);
    return 0;
  }

  void add_label(const ArffRow& row, std::size_t column) {
    const Token& cell = cell_of(row, column);
    const bool declared = attributes_[column].values.contains(cell.text) && !is_absent(cell, false);
    const auto fault =
        declared && !options_.real_targets
            ? raw_.labels.add_class(cell.text, true)
            : raw_.labels.add(cell.is_missing() && options_.missing_values ? "" : cell.text, options_);
    if (fault) refuse("{}: {}", place(column), *fault);
  }

 private:
  /// A word such as NA is a value where the attribute declares it, unless model.missing_values has it.
  bool is_absent(const Token& cell, bool numeric) const {
    if (!options_.missing_values) return cell.is_missing() || (numeric && is_missing(cell.text));
    return cell.is_missing() || options_.is_missing(cell.text) ||
           options_.is_missing(parse_number(cell.text).value_or(NAN));
  }

  std::string place(std::size_t column) const {
    return formatted("{}, {}", lines_.where(), raw_.columns.describe(column));
  }

  const Token& cell_of(const ArffRow& row, std::size_t column) const {
    const Attribute& attribute = attributes_[column];
    const std::optional<Token>& cell = row[column] ? row[column] : attribute.omitted;
    if (!cell)
      refuse("{}: a sparse row cannot leave out text; give it, or add the column to model.drop",
             place(column));
    if (attribute.type == Attribute::Type::kNominal && !cell->is_missing() &&
        !attribute.values.contains(cell->text))
      refuse("{}: {} is not among the attribute's values; correct it, or declare it", place(column),
             cite(cell->text));
    return *cell;
  }

  const Lines& lines_;
  const std::vector<Attribute>& attributes_;
  const DataOptions& options_;
  RawDataSet& raw_;
};

}  // namespace

bool looks_like_arff(Lines& lines) {
  bool comments = false;
  for (const std::string& line : lines.look_ahead()) {
    const std::string start = fold(trim(line).substr(0, 11));
    if (start.starts_with("@relation") || start.starts_with("@attribute")) return true;
    if (start.empty() || start.starts_with("```")) continue;
    if (!start.starts_with('%')) return false;
    comments = true;
  }
  // Its opening comment can outrun the lines that were looked at.
  return comments;
}

RawDataSet read_arff(Lines& lines, const DataOptions& options) {
  Tokens tokens(lines);
  const std::vector<Attribute> attributes = read_declarations(tokens, lines);
  std::vector<std::string> names;
  names.reserve(attributes.size());
  for (const Attribute& attribute : attributes) names.push_back(attribute.name);
  RawDataSet raw;
  raw.source = lines.name();
  raw.format = "ARFF";
  raw.columns = choose_columns(raw.source, std::move(names), options, LabelPlace::kAmongColumns);
  const std::size_t label = raw.columns.label.value();
  const std::size_t d = raw.columns.features.size();
  for (std::size_t j = 0; j < d; ++j) {
    const Attribute& attribute = attributes[raw.columns.features[j]];
    const bool nominal = attribute.type == Attribute::Type::kNominal;
    if (options.one_hot && attribute.type != Attribute::Type::kNumeric) raw.text.declare(j, nominal);
    if (!options.one_hot && nominal && attribute.all_numbers)
      refuse_numbered_categories(raw, j, attribute.values.size());
  }

  ArffCells cells(lines, attributes, options, raw);
  ArffRow row(attributes.size());
  BlockQueue<double> values;
  std::size_t rows = 0;
  for (; tokens.next_line(); ++rows) {
    check_data_size(raw.source, rows + 1, d);
    read_row(tokens, lines, row);
    for (std::size_t j = 0; j < d; ++j) values.push(cells.feature(row, rows, j));
    raw.text.check_width(raw.source, raw.columns);
    if (options.one_hot || !raw.text.has_words()) cells.add_label(row, label);
  }
  raw.features = {rows, d, values.pop_all()};
  return raw;
}

}  // namespace twinsgd::data
