#include "data/labels.hpp"

#include "data/limits.hpp"
#include "data/numbers.hpp"
#include "data/words.hpp"
#include "support/format.hpp"

namespace twinsgd::data {

Labels::Key Labels::key_of(std::string_view label) {
  for (const char mark : {'.', ','}) {
    if (const auto value = parse_number(trim(label), mark)) return *value;
  }
  return fold(label);
}

std::optional<std::string> Labels::add(std::string_view label, Missing missing) {
  label = trim(label);
  if (is_missing(label)) {
    if (missing != Missing::kDropRows) {
      return formatted("the label is missing ({}); fill it in, or set model.missing = \"drop-rows\"",
                       label.empty() ? "an empty cell" : cite(label));
    }
    rows_.push_back(kAbsent);
    return std::nullopt;
  }
  if (label.size() > kMaxLabelBytes) {
    return formatted("the label is longer than the limit of {} bytes; check model.label", kMaxLabelBytes);
  }
  const auto [entry, is_new] = classes_.try_emplace(key_of(label), spellings_.size());
  if (is_new) spellings_.emplace_back(label);
  if (spellings_.size() > kMaxClasses) {
    return formatted("over {} different labels look like measurements, not classes; check model.label",
                     kMaxClasses);
  }
  rows_.push_back(entry->second);
  return std::nullopt;
}

void Labels::keep_rows(const std::vector<bool>& keep) {
  std::size_t kept = 0;
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    if (keep[row]) rows_[kept++] = rows_[row];
  }
  rows_.resize(kept);
}

Labels::Signs Labels::signs(const std::optional<std::string>& positive, std::string_view source,
                            std::string_view advice) const {
  std::vector<std::size_t> counts(spellings_.size());
  for (const std::uint16_t id : rows_) ++counts[id];
  // Every label of the file counts here, so that dropping rows cannot change which class is +1.
  std::vector<std::string> names;
  std::vector<std::string> present;
  for (const auto& [key, id] : classes_) {
    names.push_back(cite(spellings_[id]));
    if (counts[id] > 0) present.push_back(names.back());
  }
  if (present.size() < 2) {
    refuse("{}: all {} rows have the label {}, but two classes are needed; {}", source, rows_.size(),
           list_some(present), advice);
  }
  if (!positive && names.size() > 2) {
    refuse(
        "{}: there are {} labels ({}), not two; set model.positive to the one to tell from the rest, or {}",
        source, names.size(), list_some(names), advice);
  }
  const auto chosen = positive ? classes_.find(key_of(*positive)) : std::prev(classes_.end());
  if (chosen == classes_.end() || counts[chosen->second] == 0) {
    refuse("{}: no row has the label {}; set model.positive to one of {}", source,
           cite(positive.value_or("")), list_some(present));
  }
  const std::uint16_t id = chosen->second;
  Signs out;
  out.values.reserve(rows_.size());
  for (const std::uint16_t row : rows_) out.values.push_back(row == id ? 1 : -1);
  names.erase(names.begin() + std::distance(classes_.begin(), chosen));
  out.summary = formatted("+1 is {} ({} rows), -1 is {} ({} rows)", cite(spellings_[id]), counts[id],
                          list_some(names), rows_.size() - counts[id]);
  return out;
}

}  // namespace twinsgd::data
