// Collects the labels of a data set: real targets, or classes, which become +1 and -1 or are numbered.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "data/data.hpp"

namespace twinsgd::data {

class Labels {
 public:
  /// Takes the next row's label. If it cannot, returns the fault and its remedy for the caller to place.
  /// A reader that knows the decimal mark gives a target's `number`.
  std::optional<std::string> add(std::string_view label, const DataOptions& options,
                                 std::optional<double> number = {});
  /// The same for a class that is not missing. One that the file has `declared` is told apart by its exact
  /// spelling.
  std::optional<std::string> add_class(std::string_view label, bool declared = false);

  bool is_absent(std::size_t row) const {
    return rows_.empty() ? std::isnan(targets_[row]) : rows_[row] == kAbsent;
  }
  bool has_words() const {
    return !classes_.empty() && std::holds_alternative<std::string>(classes_.rbegin()->first.first);
  }
  const std::vector<double>& targets() const { return targets_; }
  void keep_rows(const std::vector<bool>& keep);
  /// Takes the other's rows after its own. If one has a class that this lacks, returns that.
  std::optional<std::string> append(const Labels& other);

  struct Coded {
    std::vector<double> values;
    std::string summary;
    std::size_t classes = 0;
  };
  /// Refuses labels that do not make two classes. `source` opens the message and `advice` closes it.
  Coded signs(const std::optional<std::string>& positive, std::size_t test_rows, std::string_view source,
              std::string_view advice) const;
  /// The same for any number of classes, which are numbered in sorted order.
  Coded numbered(std::size_t test_rows, std::string_view source, std::string_view advice) const;

 private:
  /// Numbers compare by value and words without regard to case; every number is below every word. The second
  /// part is a declared word's spelling.
  using Key = std::pair<std::variant<double, std::string>, std::string>;
  static Key key_of(std::string_view label, bool declared);
  std::map<Key, std::uint16_t>::const_iterator find(const std::string& label) const;
  /// Each class's rows, before the test rows. Refuses fewer than two classes.
  std::vector<std::size_t> count_rows(std::size_t test_rows, std::string_view source,
                                      std::string_view advice) const;
  static constexpr std::uint16_t kAbsent = 0xFFFF;

  std::map<Key, std::uint16_t> classes_;
  std::vector<std::string> spellings_;  ///< Of each class, as first met.
  std::vector<std::uint16_t> rows_;
  std::vector<double> targets_;  ///< Instead of all those. NaN where one is missing.
};

}  // namespace twinsgd::data
