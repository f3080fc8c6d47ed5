// Sorts the labels of a data set into classes, and the classes into +1 and -1.
#pragma once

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
  std::optional<std::string> add(std::string_view label, Missing missing);

  bool is_absent(std::size_t row) const { return rows_[row] == kAbsent; }
  void keep_rows(const std::vector<bool>& keep);

  struct Signs {
    std::vector<signed char> values;
    std::string summary;
  };
  /// Refuses labels that do not make two classes. `source` opens the message and `advice` closes it.
  Signs signs(const std::optional<std::string>& positive, std::string_view source,
              std::string_view advice) const;

 private:
  /// Numbers compare by value and words without regard to case; every number is below every word.
  using Key = std::variant<double, std::string>;
  static Key key_of(std::string_view label);
  static constexpr std::uint16_t kAbsent = 0xFFFF;

  std::map<Key, std::uint16_t> classes_;
  std::vector<std::string> spellings_;  ///< Of each class, as first met.
  std::vector<std::uint16_t> rows_;
};

}  // namespace twinsgd::data
