#include "document/value.hpp"

#include <algorithm>

#include "support/format.hpp"

namespace twinsgd {
namespace {

std::string toml_string(const std::string& text) {
  std::string out = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') out += '\\';
    out += static_cast<unsigned char>(c) < 0x20 ? formatted("\\u{:04X}", int(c)) : std::string(1, c);
  }
  return out + '"';
}

}  // namespace

Value Value::from(Origin origin) const {
  Value copy = *this;
  copy.origin_ = std::move(origin);
  return copy;
}

const Value* Value::find(std::string_view key) const {
  if (table() == nullptr) return nullptr;
  for (const auto& [name, value] : *table()) {
    if (name == key) return &value;
  }
  return nullptr;
}

Value Value::with(const std::vector<std::string>& path, const Value* value, std::size_t depth) const {
  Table entries = table() == nullptr ? Table() : *table();
  const auto found = std::ranges::find(entries, path[depth], &Table::value_type::first);
  const bool last = depth + 1 == path.size();
  if (value == nullptr && found == entries.end()) return *this;
  if (value == nullptr && last) {
    entries.erase(found);
  } else if (found == entries.end()) {
    entries.emplace_back(path[depth],
                         last ? *value : Value(Table(), value->origin()).with(path, value, depth + 1));
  } else {
    found->second = last ? *value : found->second.with(path, value, depth + 1);
  }
  return {std::move(entries), origin_};
}

std::string Value::toml() const {
  if (boolean() != nullptr) return *boolean() ? "true" : "false";
  if (integer() != nullptr) return std::to_string(*integer());
  if (real() != nullptr) return formatted("{}", *real());
  if (text() != nullptr) return toml_string(*text());
  std::vector<std::string> parts;
  if (list() != nullptr) {
    for (const Value& item : *list()) parts.push_back(item.toml());
    return formatted("[{}]", joined(parts, ", "));
  }
  for (const auto& [key, value] : *table()) {
    const bool bare =
        std::ranges::all_of(key, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
    parts.push_back((bare ? key : toml_string(key)) + " = " + value.toml());
  }
  return formatted("{{ {} }}", joined(parts, ", "));
}

std::string Value::place() const {
  return origin_.line == 0 ? origin_.source->name : formatted("{}:{}", origin_.source->name, origin_.line);
}

}  // namespace twinsgd
