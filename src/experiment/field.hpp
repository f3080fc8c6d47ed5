// Reads one key of an experiment as a given type, or says where and why it cannot.
#pragma once

#include <optional>

#include "experiment/attachment.hpp"
#include "experiment/keys.hpp"
#include "experiment/value.hpp"

namespace twinsgd {

class Field {
 public:
  /// `value` and `attachments` must outlive this and every field made from it.
  Field(const Value& value, std::string key, const Attachments* attachments = nullptr)
      : value_(&value), near_(&value), key_(std::move(key)), attachments_(attachments) {}

  explicit operator bool() const { return value_ != nullptr; }
  const Value* operator->() const { return value_; }
  const Value& operator*() const { return *value_; }
  Field operator[](std::string_view name) const;
  std::vector<Field> items() const;

  /// "file:line: key"
  std::string where() const;
  [[noreturn]] void fail(const std::string& problem) const;
  [[noreturn]] void expected(const std::string& what) const;

  /// Fails unless this is absent, or a table with no key beyond keys_of(table).
  void expect_keys(std::string_view table) const;

  /// An absent field gives `otherwise`, and fails if there is none.
  double real(std::optional<double> otherwise = {}) const;
  double positive(std::optional<double> otherwise = {}) const;
  double between(double low, double high, std::optional<double> otherwise = {}) const;
  std::uint64_t count(std::uint64_t least, std::uint64_t most,
                      std::optional<std::uint64_t> otherwise = {}) const;
  bool flag() const;
  /// The position of this word among `names`; 0 if absent.
  std::size_t choice(const Names& names) const;
  std::vector<double> reals() const;
  /// An existing file.
  std::filesystem::path path() const;
  /// The array that this names.
  std::shared_ptr<const Attachment> attachment() const;

 private:
  const Value* value_;
  const Value* near_;  ///< The value, or the table that lacks it.
  std::string key_;
  const Attachments* attachments_;
};

inline constexpr std::uint64_t kLargestSeed = (std::uint64_t(1) << 63) - 1;

}  // namespace twinsgd
