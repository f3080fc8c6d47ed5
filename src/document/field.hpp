// Reads one key of an experiment as a given type, or says where and why it cannot.
#pragma once

#include <optional>

#include "document/attachment.hpp"
#include "document/names.hpp"
#include "document/value.hpp"

namespace twinsgd {

class Field;

/// What a key can refer to beyond its own value.
class Context {
 public:
  virtual ~Context() = default;
  virtual const Attachments& attachments() const = 0;
  /// The value of a key that is a formula.
  virtual double evaluate(const Field& field) = 0;
  /// The names that such a key uses. All but those left free have their values.
  virtual std::map<std::string, double> bind(const Field& field, const Names& left_free) = 0;
  virtual std::shared_ptr<const Attachment> read_array(const std::filesystem::path& path) = 0;
  virtual std::size_t rows_of_data() = 0;
};

class Field {
 public:
  /// `value` and `context` must outlive this and every field made from it. Without a context, a formula has
  /// no names.
  Field(const Value& value, std::string key, Context* context = nullptr)
      : value_(&value), near_(&value), key_(std::move(key)), context_(context) {}

  explicit operator bool() const { return value_ != nullptr; }
  const Value* operator->() const { return value_; }
  const Value& operator*() const { return *value_; }
  Field operator[](std::string_view name) const;
  std::vector<Field> items() const;

  const std::string& key() const { return key_; }
  Context& context() const { return *context_; }
  /// "file:line: key"
  std::string where() const;
  [[noreturn]] void fail(const std::string& problem) const;
  [[noreturn]] void expected(const std::string& what) const;
  /// The same, and for a formula it also gives the number.
  [[noreturn]] void expected(const std::string& what, double found) const;

  const Names& keys_of(std::string_view table) const { return near_->origin().source->keys->at(table); }
  /// Fails unless this is absent, or a table with no key beyond keys_of(table).
  void expect_keys(std::string_view table) const;
  /// Fails if this table has any other key.
  void expect_only(std::string_view key) const;

  /// An absent field gives `otherwise`, and fails if there is none. Text is a formula, whose value count()
  /// rounds.
  double real(std::optional<double> otherwise = {}) const;
  double positive(std::optional<double> otherwise = {}) const;
  double between(double low, double high, std::optional<double> otherwise = {}) const;
  std::uint64_t count(std::uint64_t least, std::uint64_t most,
                      std::optional<std::uint64_t> otherwise = {}) const;
  bool flag() const;
  /// The position of this word among `names`; 0 if absent.
  std::size_t choice(const Names& names) const;
  /// The entry of a table whose `name` this is; the first if absent.
  template <class Table>
  const auto& entry_of(const Table& table) const {
    Names names;
    for (const auto& entry : table) names.emplace_back(entry.name);
    return table[choice(names)];
  }
  std::vector<double> reals() const;
  /// An existing file.
  std::filesystem::path path() const;
  /// The array that this names.
  std::shared_ptr<const Attachment> attachment() const;
  /// The matrix or list in the file that this names.
  std::shared_ptr<const Attachment> file_contents() const { return context_->read_array(path()); }
  std::map<std::string, double> bind(const Names& left_free) const {
    return context_->bind(*this, left_free);
  }

 private:
  const Value* value_;
  const Value* near_;  ///< The value, or the table that lacks it.
  std::string key_;
  Context* context_;
};

/// The whole number that `value` is but for rounding, such as NumPy's 127.99999999999999; or else `value`.
double nearest_count(double value);

inline constexpr std::uint64_t kLargestSeed = (std::uint64_t(1) << 63) - 1;

}  // namespace twinsgd
