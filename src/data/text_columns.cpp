#include "data/text_columns.hpp"

#include <algorithm>
#include <cmath>

#include "data/limits.hpp"
#include "data/words.hpp"

namespace twinsgd::data {
namespace {

/// More different numbers than this among words are measurements, with some gone wrong.
constexpr std::size_t kMostNumberedCategories = 20;

[[noreturn]] void refuse_width(std::string_view source, const std::string& widest, std::size_t values) {
  refuse(
      "{}: one-hot coding would pass the limit of d = {}. The widest is {}, with {} values or more; add it "
      "to "
      "model.drop",
      source, kMaxDimension, widest, values);
}

}  // namespace

/// The place of each value that occurs, among the column's new columns.
struct TextColumns::Coding {
  std::map<double, std::size_t> of_number;
  std::vector<std::size_t> of_code;
  std::vector<std::string> words;
  std::size_t number_cells = 0, word_cells = 0;

  std::size_t width() const { return of_number.size() + words.size(); }
};

void TextColumns::remember(Column& column, std::size_t row, std::string_view word) {
  auto entry = column.codes.find(word);
  if (entry == column.codes.end()) {
    entry = column.codes.emplace(word, column.codes.size() + 1).first;
    ++different_words_;
  }
  column.code_of_row.resize(row + 1);
  column.code_of_row[row] = entry->second;
}

void TextColumns::keep_rows(const std::vector<bool>& keep) {
  for (auto& [feature, column] : columns_) keep_entries(column.code_of_row, keep);
}

void TextColumns::refuse_words(const Columns& columns) const {
  std::string list;
  for (const auto& [feature, column] : columns_) {
    if (!column.first_fault.empty())
      list += (list.empty() ? "" : ", ") + columns.describe(columns.features[feature]);
  }
  refuse(R"({}. There is text in {}; to give each value a column, set model.categorical = "one-hot")",
         first_fault_, list);
}

void TextColumns::check_width(std::string_view source, const Columns& columns) const {
  if (different_words_ <= kMaxDimension) return;
  const auto widest = std::max_element(columns_.begin(), columns_.end(), [](const auto& a, const auto& b) {
    return a.second.codes.size() < b.second.codes.size();
  });
  refuse_width(source, columns.describe(columns.features[widest->first]), widest->second.codes.size());
}

TextColumns::Coding TextColumns::coding_of(const Column& column, const Array& features, std::size_t feature) {
  Coding coding;
  std::vector<bool> occurs(column.codes.size() + 1);
  for (std::size_t row = 0; row < features.rows; ++row) {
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
  coding.of_code.resize(occurs.size());
  for (const auto& [word, code] : column.codes) {
    if (!occurs[code]) continue;
    coding.of_code[code] = next++;
    coding.words.push_back(word);
  }
  return coding;
}

void TextColumns::check_coding(const Column& column, const Coding& coding, const std::string& place,
                               std::vector<std::string>& warnings) {
  if (coding.width() == 0) refuse("{} has no values; add it to model.drop", place);
  const bool whole = std::all_of(coding.of_number.begin(), coding.of_number.end(),
                                 [](const auto& entry) { return entry.first == std::floor(entry.first); });
  const bool measured = !whole || coding.of_number.size() > kMostNumberedCategories;
  if (!column.declared && measured && 10 * coding.number_cells >= coding.word_cells)
    refuse("{}", column.first_fault);
  if (!column.declared && coding.number_cells >= coding.word_cells) {
    warnings.push_back(
        formatted("{} holds mostly numbers, but is coded one-hot for its text; if they are measurements, "
                  "correct the text",
                  place));
  }
  if (const auto alike = spelt_alike(coding.words)) {
    warnings.push_back(formatted(
        "{} has the values {}, which are coded apart; spell them the same if they are one", place, *alike));
  }
  if (coding.word_cells >= 20 && 2 * coding.words.size() > coding.word_cells) {
    warnings.push_back(formatted(
        "{} has {} different values, and looks like a name or id; to leave it out, add it to model.drop",
        place, coding.words.size()));
  }
}

std::string TextColumns::code_one_hot(std::string_view source, Columns& columns, Array& features,
                                      std::vector<std::string>& warnings) const {
  if (columns_.empty()) return {};
  std::map<std::size_t, Coding> codings;
  std::size_t widest = columns_.begin()->first;
  std::size_t d = features.columns - columns_.size();
  std::string note;
  for (const auto& [feature, column] : columns_) {
    const Coding& coding = codings[feature] = coding_of(column, features, feature);
    const std::string name = columns.describe(columns.features[feature]);
    check_coding(column, coding, formatted("{}: {}", source, name), warnings);
    if (coding.width() > codings[widest].width()) widest = feature;
    d += coding.width();
    note += formatted("{}{} as {}", note.empty() ? "; one-hot coded " : ", ", name, coding.width());
  }
  if (d > kMaxDimension)
    refuse_width(source, columns.describe(columns.features[widest]), codings[widest].width());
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
      const Coding& places = (coding++)->second;
      if (std::isnan(value)) {
        std::fill_n(out, places.width(), value);
      } else {
        out[code > 0 ? places.of_code[code] : places.of_number.at(value)] = 1;
      }
      out += places.width();
    }
  }
  std::vector<std::size_t> sources;
  for (std::size_t j = 0; j < features.columns; ++j)
    sources.insert(sources.end(), contains(j) ? codings[j].width() : 1, columns.features[j]);
  columns.features = std::move(sources);
  features = std::move(coded);
  return note;
}

}  // namespace twinsgd::data
