#include "data/text_columns.hpp"

#include <algorithm>
#include <cmath>

#include "data/limits.hpp"
#include "data/numbers.hpp"
#include "data/words.hpp"

namespace twinsgd::data {
namespace {

/// More different numbers than this among words are measurements, with some gone wrong.
constexpr std::size_t kMostNumberedCategories = 20;

[[noreturn]] void refuse_width(std::string_view source, const std::string& widest, std::size_t values) {
  refuse(
      "{}: one-hot coding would pass the limit of d = {}. The widest is {}, with {} values or more; add it "
      "to model.drop",
      source, kMaxDimension, widest, values);
}

/// What surrounds the number in "7.5%", "12 kg" or "$5"; or empty. "A11" is a name.
std::string unit_of(std::string_view word) {
  const std::size_t first = word.find_first_of("0123456789");
  if (first == word.npos) return {};
  const std::size_t end = word.find_last_of("0123456789") + 1;
  std::string before(trim(word.substr(0, first)));
  std::erase_if(before, [](char c) { return c == '-' || c == '+' || c == '.'; });
  const std::string_view digits = word.substr(first, end - first);
  if (!parse_grouped_number(digits, '.') && !parse_grouped_number(digits, ',')) return {};
  if (!before.empty() && before != "$" && before != "€" && before != "£" && before != "¥") return {};
  return before + std::string(trim(word.substr(end)));
}

/// Whether it opens as 2024-01-31, 31.1.2024 or 1/31/2024 do.
bool is_date(std::string_view word) {
  const std::string_view date = word.substr(0, word.find_first_of(" T"));
  const std::size_t first = date.find_first_of("-./");
  if (first == date.npos) return false;
  const std::size_t last = date.rfind(date[first]);
  return last > first && (first == 4 || date.size() - last == 5) && parse_count(date.substr(0, first)) &&
         parse_count(date.substr(first + 1, last - first - 1)) && parse_count(date.substr(last + 1));
}

}  // namespace

/// The place of each value that occurs, among the column's new columns.
struct TextColumns::Coding {
  std::map<double, std::size_t> of_number;
  std::vector<std::size_t> of_code;
  std::vector<std::string> words;
  std::size_t number_cells = 0, word_cells = 0;

  std::size_t unseen = 0;  ///< Cells of the test rows with another value.

  std::size_t width() const { return of_number.size() + words.size(); }
  /// At least width() for a value that has none.
  std::size_t place_of(std::uint32_t code, double number) const {
    return code > 0 ? of_code[code] : of_number.contains(number) ? of_number.at(number) : width();
  }
};

void TextColumns::remember(Column& column, std::size_t row, std::string_view word) {
  const auto [entry, is_new] = column.codes.try_emplace(composed(word), column.codes.size() + 1);
  different_words_ += is_new ? 1 : 0;
  column.code_of_row.resize(row + 1);
  column.code_of_row[row] = entry->second;
}

void TextColumns::keep_rows(const std::vector<bool>& keep) {
  for (auto& [feature, column] : columns_) keep_entries(column.code_of_row, keep);
}

void TextColumns::append(const TextColumns& other, std::size_t first_row) {
  for (const auto& [feature, theirs] : other.columns_) {
    if (!contains(feature) && !theirs.first_fault.empty()) refuse("{}", theirs.first_fault);
    std::vector<std::string_view> words(theirs.codes.size() + 1);
    for (const auto& [word, code] : theirs.codes) words[code] = word;
    for (std::size_t row = 0; row < theirs.code_of_row.size(); ++row) {
      if (theirs.code_at(row) > 0)
        remember(columns_.at(feature), first_row + row, words[theirs.code_at(row)]);
    }
  }
}

void TextColumns::refuse_words(const Columns& columns) const {
  std::string list;
  for (const auto& [feature, column] : columns_) {
    if (!column.first_fault.empty()) list += (list.empty() ? "" : ", ") + columns.describe_feature(feature);
  }
  refuse(R"({}. There is text in {}; to give each value a column, set model.categorical = "one-hot")",
         first_fault_, list);
}

void TextColumns::check_width(std::string_view source, const Columns& columns) const {
  if (different_words_ <= kMaxDimension) return;
  const auto widest =
      std::ranges::max_element(columns_, {}, [](const auto& entry) { return entry.second.codes.size(); });
  refuse_width(source, columns.describe_feature(widest->first), widest->second.codes.size());
}

TextColumns::Coding TextColumns::coding_of(const Column& column, const Array& features, std::size_t rows,
                                           std::size_t feature) {
  Coding coding;
  std::vector<bool> occurs(column.codes.size() + 1);
  for (std::size_t row = 0; row < rows; ++row) {
    const double value = features.values[row * features.columns + feature];
    if (column.code_at(row) > 0) {
      occurs[column.code_at(row)] = true;
      ++coding.word_cells;
    } else if (!std::isnan(value)) {
      if (coding.of_number.size() <= kMaxDimension) coding.of_number.try_emplace(value);
      ++coding.number_cells;
    }
  }
  std::size_t next = 0;
  for (auto& [number, place] : coding.of_number) place = next++;
  coding.of_code.resize(occurs.size(), SIZE_MAX);
  for (const auto& [word, code] : column.codes) {
    if (!occurs[code]) continue;
    coding.of_code[code] = next++;
    coding.words.push_back(word);
  }
  return coding;
}

void TextColumns::check_coding(const Column& column, const Coding& coding, const std::string& place,
                               bool kept) {
  if (coding.width() == 0) refuse("{} has no values; add it to model.drop", place);
  if (kept) return;
  const std::vector<std::string>& words = coding.words;
  const bool whole = std::ranges::all_of(
      coding.of_number, [](const auto& entry) { return entry.first == std::floor(entry.first); });
  const bool measured = !whole || coding.of_number.size() > kMostNumberedCategories;
  if (!column.declared && measured && 10 * coding.number_cells >= coding.word_cells)
    refuse("{}", column.first_fault);
  const auto doubt = [&](const std::string& look, std::string_view remedy) {
    refuse("{} {}; {}, or add it to model.keep to code it as it stands", place, look, remedy);
  };
  const auto most = [&](auto has_look) {
    return words.size() >= 2 && 2 * std::ranges::count_if(words, has_look) > std::ssize(words);
  };
  if (!column.declared && coding.number_cells >= coding.word_cells)
    doubt(formatted("holds mostly numbers, and text such as {}", cite(words.empty() ? "" : words[0])),
          "correct the text, name it in model.missing_values");
  if (most(is_date)) doubt("holds dates", "add it to model.drop");
  if (coding.word_cells >= 20 && 2 * words.size() > coding.word_cells)
    doubt(formatted("has {} different values, and looks like a name or id", words.size()),
          "add it to model.drop");
  if (column.listed) return;
  const std::string_view middle = words.empty() ? "" : std::string_view(words[words.size() / 2]);
  const std::string unit = unit_of(middle);
  if (!unit.empty() && most([&](const std::string& word) { return unit_of(word) == unit; }))
    doubt(formatted("holds numbers with a unit, such as {}", cite(middle)), "write the numbers alone");
  if (const auto alike = spelt_alike(words))
    doubt(formatted("has the values {}, which differ only in spelling", *alike), "spell them the same");
}

std::string TextColumns::code_one_hot(std::string_view source, Columns& columns, Array& features,
                                      std::size_t test_rows, std::vector<std::string>& warnings) const {
  if (columns_.empty()) return {};
  std::map<std::size_t, Coding> codings;
  std::size_t widest = columns_.begin()->first;
  std::size_t d = features.columns - columns_.size();
  std::string note;
  for (const auto& [feature, column] : columns_) {
    const Coding& coding = codings[feature] = coding_of(column, features, features.rows - test_rows, feature);
    const std::string name = columns.describe_feature(feature);
    check_coding(column, coding, formatted("{}: {}", source, name), columns.kept[columns.features[feature]]);
    if (coding.width() > codings[widest].width()) widest = feature;
    d += coding.width();
    note += formatted("{}{} as {}", note.empty() ? "; one-hot coded " : ", ", name, coding.width());
  }
  if (d > kMaxDimension) refuse_width(source, columns.describe_feature(widest), codings[widest].width());
  check_data_size(source, features.rows, d);

  Array coded{features.rows, d, std::vector<double>(features.rows * d)};
  double* out = coded.values.data();
  for (std::size_t row = 0; row < features.rows; ++row) {
    auto column = columns_.begin();
    auto coding = codings.begin();
    for (std::size_t j = 0; j < features.columns; ++j) {
      const double value = features.values[row * features.columns + j];
      if (column == columns_.end() || column->first != j) {
        *out++ = value;
        continue;
      }
      const std::uint32_t code = (column++)->second.code_at(row);
      Coding& places = (coding++)->second;
      if (std::isnan(value)) {
        std::fill_n(out, places.width(), value);
      } else if (const std::size_t place = places.place_of(code, value); place < places.width()) {
        out[place] = 1;
      } else {
        ++places.unseen;
      }
      out += places.width();
    }
  }
  for (const auto& [feature, coding] : codings) {
    if (coding.unseen == 0) continue;
    const std::string found = formatted("model.test_data: {} of {} values in {} do not occur in {}",
                                        coding.unseen, test_rows, columns.describe_feature(feature), source);
    if (2 * coding.unseen > test_rows)
      refuse("{}; spell the categories the same in both, or add the column to model.drop", found);
    warnings.push_back(found + ", and are coded as zeros");
  }
  std::vector<std::size_t> sources;
  for (std::size_t j = 0; j < features.columns; ++j)
    sources.insert(sources.end(), contains(j) ? codings[j].width() : 1, columns.features[j]);
  columns.features = std::move(sources);
  features = std::move(coded);
  return note;
}

}  // namespace twinsgd::data
