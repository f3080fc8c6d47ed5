// The only file that sees toml++.
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "document/names.hpp"
#include "document/value.hpp"
#include "support/format.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

constexpr int kMaxNesting = 32;

/// toml++ limits nested values, but recurses without limit on a dotted key.
void refuse_deep_keys(const std::string& text, const TextSource& source) {
  int line = 1;
  int dots = 0;
  char closer = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\n') {
      ++line;
      dots = 0;
      closer = 0;
    } else if (closer != 0) {
      if (closer == '"' && c == '\\') ++i;
      if (c == closer) closer = 0;
    } else if (c == '"' || c == '\'' || c == '#') {
      closer = c == '#' ? '\n' : c;
    } else if (c == '=' || c == ',') {
      dots = 0;
    } else if (c == '.' && ++dots > kMaxNesting) {
      throw InputError(
          formatted("{}:{}: more than {} dots with no comma between; keys nest at most that deep",
                    source.name, line, kMaxNesting));
    }
  }
}

Value from_node(const toml::node& node, const std::shared_ptr<const TextSource>& source, bool numbered,
                int depth) {
  const Origin origin{source, numbered ? node.source().begin.line : 0, node.source().begin.column};
  if (depth > kMaxNesting) {
    throw InputError(formatted("{}:{}: values nest more than {} deep; flatten them", source->name,
                               origin.line, kMaxNesting));
  }
  if (const auto* value = node.as_boolean()) return {value->get(), origin};
  if (const auto* value = node.as_integer()) return {std::int64_t(value->get()), origin};
  if (const auto* value = node.as_floating_point()) return {value->get(), origin};
  if (const auto* value = node.as_string()) return {value->get(), origin};
  if (const auto* array = node.as_array()) {
    Value::List list;
    for (const toml::node& item : *array) list.push_back(from_node(item, source, numbered, depth + 1));
    return {std::move(list), origin};
  }
  if (!node.is_table()) {
    std::ostringstream date;
    node.visit([&](const auto& value) { date << value; });
    return {date.str(), origin};
  }
  Value::Table table;
  for (const auto& [key, item] : *node.as_table()) {
    const std::string name = canonical_key(std::string(key.str()), *source->keys);
    Value value = from_node(item, source, numbered, depth + 1);
    if (name != key.str() &&
        (node.as_table()->contains(name) ||
         std::ranges::any_of(table, [&](const auto& entry) { return entry.first == name; }))) {
      throw InputError(
          formatted("{}: {} is given twice, in different spellings; keep one", value.place(), name));
    }
    table.emplace_back(name, std::move(value));
  }
  std::ranges::stable_sort(table, {}, [](const auto& entry) {
    return std::pair(entry.second.origin().line, entry.second.origin().column);
  });
  return {std::move(table), origin};
}

std::string line_of(const std::string& text, std::size_t number) {
  std::istringstream lines(text);
  std::string line;
  while (number-- > 0 && std::getline(lines, line)) {
  }
  return line;
}

const char* remedy_for(const std::string& line) {
  if (line.find("\xE2\x80") != std::string::npos) return "use straight quotes (\") and plain hyphens";
  if (line.find("\xC2\xA0") != std::string::npos) return "replace the no-break space with a plain one";
  if (line.find('\\') != std::string::npos) return "write a path with / or in 'single quotes'";
  return "write key = value, with text in \"quotes\" and numbers like 0.5 or 1e6";
}

}  // namespace

Value parse_toml(const std::string& text, const std::shared_ptr<const TextSource>& source) {
  refuse_deep_keys(text, *source);
  try {
    const Value root = from_node(toml::parse(text), source, true, 0);
    return {*root.table(), Origin{source}};
  } catch (const toml::parse_error& error) {
    const std::size_t number = error.source().begin.line;
    const std::string line = line_of(text, number);
    throw InputError(formatted("{}:{}: {}, in `{}`; {}", source->name, number, error.description(),
                               abridged(line), remedy_for(line)));
  }
}

Value parse_setting(const std::string& text, const std::shared_ptr<const TextSource>& source) {
  refuse_deep_keys(text, *source);
  try {
    const toml::table table = toml::parse("value = " + text);
    if (table.size() == 1) return from_node(*table.get("value"), source, false, 0);
  } catch (const toml::parse_error&) {
    // A shell strips the quotes from ["a","b"].
    if (text.starts_with('[') && text.find_first_of("[]{", 1) == text.size() - 1 && text.ends_with(']')) {
      Value::List list;
      for (const std::string& word : split(text.substr(1, text.size() - 2), ','))
        list.push_back(parse_setting(word, source));
      return {std::move(list), Origin{source}};
    }
  }
  return {text, Origin{source}};
}

}  // namespace twinsgd
