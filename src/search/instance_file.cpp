#include "search/instance_file.hpp"

#include <cmath>

#include "commands/output.hpp"
#include "document/field.hpp"
#include "support/format.hpp"
#include "support/hash.hpp"

namespace twinsgd {
namespace {

/// Named by its contents, so that a later search cannot change what an earlier file refers to.
std::string file_of(const Attachment& attachment) {
  return formatted("array-{}.csv", hash_of(attachment.hash).substr(0, 12));
}

std::string quoted_cell(std::string_view text) {
  std::string cell = "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

/// A matrix as it is, a list as a column, and a data set with a header and its label last.
std::string array_csv(const Attachment& attachment, bool one_hot) {
  const Array& array = attachment.array;
  const bool is_data = !attachment.labels.empty();
  const std::size_t width = array.rows == 1 && !is_data ? 1 : array.columns;
  std::string csv;
  for (std::size_t j = 0; is_data && j < width; ++j)
    csv +=
        quoted_cell(attachment.column_names.empty() ? formatted("x{}", j + 1) : attachment.column_names[j]) +
        ',';
  if (is_data) csv += "label\n";
  for (std::size_t i = 0; i < array.values.size(); ++i) {
    const double value = array.values[i];
    const auto words =
        std::isnan(value) ? attachment.categories.end() : attachment.categories.find(i % width);
    if (words != attachment.categories.end() && !words->second.empty()) {
      csv += quoted_cell(words->second.at(std::size_t(value)));
    } else {
      csv += formatted("{}{:#}", words != attachment.categories.end() && one_hot ? "number " : "", value);
    }
    csv += (i + 1) % width != 0 ? ","
           : is_data            ? ',' + quoted_cell(attachment.labels[i / width]) + '\n'
                                : "\n";
  }
  return csv;
}

Value standing_alone(const Value& value, const std::string& key, OutputFolder& folder,
                     const Attachments& attachments, bool one_hot) {
  if (value.text() != nullptr && (key == "model.data" || key == "model.test_data" || key.ends_with(".file")))
    return {std::filesystem::absolute(Field(value, key).path()).lexically_normal().string(), value.origin()};
  if (value.table() == nullptr) return value;
  if (const Value* name = value.find("array")) {
    const Attachment& attachment = *attachments.at(*name->text());
    folder.replace(file_of(attachment), array_csv(attachment, one_hot));
    const Value path(std::filesystem::absolute(folder.path() / file_of(attachment)).string(), value.origin());
    return {Value::Table{{"file", path}}, value.origin()};
  }
  Value::Table entries;
  for (const auto& [name, item] : *value.table()) {
    const std::string dotted = key.empty() ? name : formatted("{}.{}", key, name);
    entries.emplace_back(name, standing_alone(item, dotted, folder, attachments, one_hot));
  }
  if (const Value* data = value.find("data"); data != nullptr && data->find("array") != nullptr) {
    std::erase_if(entries, [](const auto& entry) {
      return contains(Names{"header", "delimiter", "decimal"}, entry.first);
    });
    entries.emplace_back("header", Value(true, value.origin()));
    entries.emplace_back("delimiter", Value(std::string(","), value.origin()));
    const std::size_t features = attachments.at(*data->find("array")->text())->array.columns;
    entries.emplace_back("label", Value(std::int64_t(features + 1), value.origin()));
  }
  return {std::move(entries), value.origin()};
}

std::string key_lines(const Value& table) {
  std::string text;
  for (const auto& [name, value] : *table.table()) text += formatted("{} = {}\n", name, value.toml());
  return text;
}

}  // namespace

void require_free_for_search(const OutputFolder& folder, bool report) {
  folder.require_free({kWorstFile, kUnfinishedFile});
  require_free_for_run(folder, {}, report);
}

std::vector<std::string> array_files(const Attachments& attachments) {
  std::vector<std::string> names;
  for (const auto& entry : attachments) names.push_back(file_of(*entry.second));
  return names;
}

void write_instance(OutputFolder& folder, const std::string& name, const std::string& comment,
                    const Value& document, const Attachments& attachments) {
  const bool one_hot = Field(document, "")["model"]["categorical"].choice({"error", "one-hot"}) == 1;
  Value top = standing_alone(document, "", folder, attachments, one_hot);
  std::string tables;
  for (const std::string key : {"schedule", "model", "conjecture"}) {
    const Value* table = top.find(key);
    if (table == nullptr) continue;
    tables +=
        formatted("\n{}\n{}", key == "conjecture" ? "[[conjecture]]" : '[' + key + ']', key_lines(*table));
    top = top.with({key}, nullptr);
  }
  folder.replace(name, comment + key_lines(top) + tables);
}

}  // namespace twinsgd
