#include "data/labels.hpp"

#include <algorithm>

#include "data/columns.hpp"
#include "data/limits.hpp"
#include "data/numbers.hpp"
#include "data/words.hpp"

namespace twinsgd::data {
namespace {

constexpr std::string_view kForRegression = R"(, or for real targets set model.kind = "least-squares")";

}  // namespace

Labels::Key Labels::key_of(std::string_view label, bool declared) {
  for (const char mark : {'.', ','}) {
    if (const auto value = parse_number(trim(label), mark)) return {*value, {}};
  }
  return {fold(label), declared ? composed(label) : ""};
}

std::map<Labels::Key, std::uint16_t>::const_iterator Labels::find(const std::string& label) const {
  if (const auto exact = classes_.find(key_of(label, true)); exact != classes_.end()) return exact;
  const Key key = key_of(label, false);
  const auto alike = [&](const auto& entry) { return entry.first.first == key.first; };
  return std::ranges::count_if(classes_, alike) == 1 ? std::ranges::find_if(classes_, alike) : classes_.end();
}

std::optional<std::string> Labels::add(std::string_view label, const DataOptions& options,
                                       std::optional<double> number) {
  label = trim(label);
  if (!number && options.missing_values) number = parse_number(label);
  if (options.is_missing(label) || (number && options.is_missing(*number))) {
    if (options.missing != Missing::kDropRows) {
      return formatted("the label is missing ({}); fill it in, or set model.missing = \"drop-rows\"{}",
                       label.empty() ? "an empty cell" : cite(label),
                       label.empty() ? "" : "; model.missing_values says which values are missing");
    }
    options.real_targets ? targets_.push_back(NAN) : rows_.push_back(kAbsent);
    return std::nullopt;
  }
  if (!options.real_targets) return add_class(label);
  if (!number) number = parse_number_or_truth(label);
  if (!number || !(std::abs(*number) < 1e100)) {
    return formatted(
        R"(the target {} is not a number below 1e100; correct it, check model.label, or for classes set model.kind = "logistic")",
        cite(label));
  }
  targets_.push_back(*number);
  return std::nullopt;
}

std::optional<std::string> Labels::add_class(std::string_view label, bool declared) {
  if (label.size() > kMaxLabelBytes) {
    return formatted("the label is longer than the limit of {} bytes; check model.label", kMaxLabelBytes);
  }
  const auto [entry, is_new] = classes_.try_emplace(key_of(label, declared), spellings_.size());
  if (is_new) spellings_.emplace_back(label);
  if (spellings_.size() > kMaxClasses) {
    return formatted("over {} different labels look like measurements, not classes; check model.label{}",
                     kMaxClasses, has_words() ? "" : kForRegression);
  }
  rows_.push_back(entry->second);
  return std::nullopt;
}

void Labels::keep_rows(const std::vector<bool>& keep) {
  keep_entries(rows_, keep);
  keep_entries(targets_, keep);
}

std::optional<std::string> Labels::append(const Labels& other) {
  targets_.insert(targets_.end(), other.targets_.begin(), other.targets_.end());
  std::vector<std::uint16_t> own_ids;
  for (const std::string& spelling : other.spellings_) {
    const auto own = find(spelling);
    if (own == classes_.end()) return spelling;
    own_ids.push_back(own->second);
  }
  for (const std::uint16_t id : other.rows_) rows_.push_back(id == kAbsent ? id : own_ids[id]);
  return std::nullopt;
}

std::vector<std::size_t> Labels::count_rows(std::size_t test_rows, std::string_view source,
                                            std::string_view advice) const {
  const std::size_t rows = rows_.size() - test_rows;
  std::vector<std::size_t> counts(spellings_.size());
  for (std::size_t row = 0; row < rows; ++row) ++counts[rows_[row]];
  if (counts[rows_[0]] == rows)
    refuse("{}: all {} rows have the label {}, but two classes are needed; {}", source, rows,
           cite(spellings_[rows_[0]]), advice);
  return counts;
}

Labels::Coded Labels::numbered(std::size_t test_rows, std::string_view source,
                               std::string_view advice) const {
  const std::size_t rows = rows_.size() - test_rows;
  count_rows(test_rows, source, advice);
  const std::size_t classes = classes_.size();
  if (classes > kMostModelClasses || (classes > 20 && 2 * classes > rows)) {
    refuse(
        "{}: {} different labels in {} rows look like measurements, not classes, of which the limit is {}; "
        "{}{}",
        source, classes, rows, kMostModelClasses, advice, has_words() ? "" : kForRegression);
  }
  if (const auto alike =
          has_words() && classes_.rbegin()->first.second.empty() ? spelt_alike(spellings_) : std::nullopt)
    refuse("{}: the labels {} differ only in spelling; spell each class one way", source, *alike);
  std::vector<double> numbers(classes);
  std::vector<std::string> names;
  for (const auto& [key, id] : classes_) {
    numbers[id] = double(names.size());
    names.push_back(cite(spellings_[id]));
  }
  Coded out{{}, formatted("{} classes ({})", classes, list_some(names)), classes};
  for (const std::uint16_t id : rows_) out.values.push_back(numbers[id]);
  return out;
}

Labels::Coded Labels::signs(const std::optional<std::string>& positive, std::size_t test_rows,
                            std::string_view source, std::string_view advice) const {
  const std::vector<std::size_t> counts = count_rows(test_rows, source, advice);
  // Every label of the file counts here, so that dropping rows cannot change which class is +1.
  std::vector<std::string> names;
  std::vector<std::string> present;
  for (const auto& [key, id] : classes_) {
    names.push_back(cite(spellings_[id]));
    if (counts[id] > 0) present.push_back(names.back());
  }
  const std::optional<std::string> alike =
      has_words() && classes_.rbegin()->first.second.empty() ? spelt_alike(spellings_) : std::nullopt;
  if (!positive && names.size() > 2) {
    if (alike) {
      refuse(
          "{}: there are {} labels ({}), not two, and {} differ only in spelling; spell each class one way",
          source, names.size(), list_some(names), *alike);
    }
    refuse(
        "{}: there are {} labels ({}), not two; set model.positive to the one to tell from the rest, or "
        "model.kind to \"softmax\", or {}{}",
        source, names.size(), list_some(names), advice, has_words() ? "" : kForRegression);
  }
  const auto chosen = positive ? find(*positive) : std::prev(classes_.end());
  if (chosen == classes_.end() || counts[chosen->second] == 0) {
    refuse("{}: no row has the label {}; set model.positive to one of {}", source,
           cite(positive.value_or("")), list_some(present));
  }
  const std::uint16_t id = chosen->second;
  // Where both are negative, it makes no difference whether they are one class.
  for (std::size_t other = 0; alike && other < spellings_.size(); ++other) {
    if (other == id || !spelt_alike({spellings_[id], spellings_[other]})) continue;
    refuse("{}: the labels {} and {} differ only in spelling; spell each class one way", source,
           cite(spellings_[id]), cite(spellings_[other]));
  }
  Coded out;
  out.values.reserve(rows_.size());
  for (const std::uint16_t row : rows_) out.values.push_back(row == id ? 1 : -1);
  names.erase(names.begin() + std::distance(classes_.begin(), chosen));
  out.summary = formatted("+1 is {} ({} rows), -1 is {} ({} rows)", cite(spellings_[id]), counts[id],
                          list_some(names), rows_.size() - test_rows - counts[id]);
  return out;
}

}  // namespace twinsgd::data
