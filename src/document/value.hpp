// An immutable TOML value that remembers where it was written.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "document/names.hpp"

namespace twinsgd {

struct TextSource {
  std::string name;              ///< The file, or "--set".
  std::filesystem::path folder;  ///< What its paths are relative to.
  const KeyTables* keys;
};

struct Origin {
  std::shared_ptr<const TextSource> source;
  std::uint32_t line = 0;
  std::uint32_t column = 0;
};

class Value {
 public:
  using List = std::vector<Value>;
  using Table = std::vector<std::pair<std::string, Value>>;  ///< In the order written.

  template <class T>
  Value(T content, Origin origin) : origin_(std::move(origin)) {
    if constexpr (std::is_same_v<T, List> || std::is_same_v<T, Table>) {
      content_ = std::make_shared<const T>(std::move(content));
    } else {
      content_ = std::move(content);
    }
  }

  /// Each is null if the value has another type.
  const bool* boolean() const { return std::get_if<bool>(&content_); }
  const std::int64_t* integer() const { return std::get_if<std::int64_t>(&content_); }
  const double* real() const { return std::get_if<double>(&content_); }
  const std::string* text() const { return std::get_if<std::string>(&content_); }
  const List* list() const { return shared<List>(); }
  const Table* table() const { return shared<Table>(); }

  const Origin& origin() const { return origin_; }
  /// A copy that messages place at `origin`.
  Value from(Origin origin) const;
  const Value* find(std::string_view key) const;

  /// A copy with `value` at this path of keys, or with nothing there if `value` is null.
  Value with(const std::vector<std::string>& path, const Value* value, std::size_t depth = 0) const;

  /// As inline TOML.
  std::string toml() const;
  /// "file:line", to open a message.
  std::string place() const;

 private:
  template <class T>
  const T* shared() const {
    const auto* pointer = std::get_if<std::shared_ptr<const T>>(&content_);
    return pointer == nullptr ? nullptr : pointer->get();
  }

  std::variant<bool, std::int64_t, double, std::string, std::shared_ptr<const List>,
               std::shared_ptr<const Table>>
      content_;
  Origin origin_;
};

Value parse_toml(const std::string& text, const std::shared_ptr<const TextSource>& source);

/// The right side of `--set`: a TOML value, a list of bare words, or else text.
Value parse_setting(const std::string& text, const std::shared_ptr<const TextSource>& source);

}  // namespace twinsgd
