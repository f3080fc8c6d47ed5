// Feature columns that hold words, and their one-hot coding.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "data/columns.hpp"

namespace twinsgd::data {

/// Columns are numbered among the features here. Where a cell holds a word, the features hold 0.
class TextColumns {
 public:
  /// Makes each number of the column a category too. With `listed`, the source has listed the categories.
  void declare(std::size_t feature, bool listed = true) {
    columns_[feature].declared = true;
    columns_[feature].listed = listed;
  }

  /// Notes a cell that is no number. `fault()` says where and why, in case it must be refused.
  template <class Fault>
  void add(std::size_t feature, std::size_t row, std::string_view word, bool keep, const Fault& fault) {
    Column& column = columns_[feature];
    if (column.first_fault.empty()) column.first_fault = fault();
    if (first_fault_.empty()) first_fault_ = column.first_fault;
    if (keep) remember(column, row, word);
  }

  bool has_words() const { return !first_fault_.empty(); }
  bool contains(std::size_t feature) const { return columns_.contains(feature); }
  bool has_two_words(std::size_t feature) const { return columns_.at(feature).codes.size() == 2; }
  void keep_rows(const std::vector<bool>& keep);
  /// Takes the other's words as those of the rows from `first_row`. Refuses words in a column that has none
  /// here.
  void append(const TextColumns& other, std::size_t first_row);

  /// Refuses the words, for want of model.categorical, and lists their columns.
  [[noreturn]] void refuse_words(const Columns& columns) const;
  /// Refuses more words than could be coded. It is cheap enough to call for each row.
  void check_width(std::string_view source, const Columns& columns) const;

  /// Gives each value of each text column a column of its own, in sorted order. Returns the summary's note. A
  /// value that only the last `test_rows` have gets none.
  std::string code_one_hot(std::string_view source, Columns& columns, Array& features, std::size_t test_rows,
                           std::vector<std::string>& warnings) const;

 private:
  struct Column {
    std::map<std::string, std::uint32_t, std::less<>> codes;  ///< From 1.
    std::vector<std::uint32_t> code_of_row;                   ///< 0, or absent at the end, for no word.
    std::string first_fault;
    bool declared = false, listed = false;

    std::uint32_t code_at(std::size_t row) const { return row < code_of_row.size() ? code_of_row[row] : 0; }
  };
  struct Coding;

  void remember(Column& column, std::size_t row, std::string_view word);
  static Coding coding_of(const Column& column, const Array& features, std::size_t rows, std::size_t feature);
  static void check_coding(const Column& column, const Coding& coding, const std::string& place, bool kept);

  std::map<std::size_t, Column> columns_;
  std::string first_fault_;
  std::size_t different_words_ = 0;
};

}  // namespace twinsgd::data
