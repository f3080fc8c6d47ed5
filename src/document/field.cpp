#include "document/field.hpp"

#include <algorithm>
#include <cmath>

#include "document/formula.hpp"
#include "support/format.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {

Field Field::operator[](std::string_view name) const {
  Field child(*near_, key_.empty() ? std::string(name) : key_ + '.' + std::string(name), context_);
  child.value_ = value_ == nullptr ? nullptr : value_->find(name);
  if (child.value_ != nullptr) child.near_ = child.value_;
  return child;
}

std::vector<Field> Field::items() const {
  if (value_->list() == nullptr) return {*this};
  std::vector<Field> items;
  for (const Value& item : *value_->list()) items.emplace_back(item, key_, context_);
  return items;
}

std::string Field::where() const { return near_->place() + ": " + key_; }

void Field::fail(const std::string& problem) const { throw InputError(where() + ' ' + problem); }

void Field::expected(const std::string& what) const {
  if (value_ == nullptr) fail("is missing; set it to " + what);
  fail(formatted("must be {}, not {}", what, abridged(value_->toml())));
}

void Field::expected(const std::string& what, double found) const {
  if (value_ == nullptr || value_->text() == nullptr) expected(what);
  fail(formatted("must be {}, but the formula {} gives {}", what, abridged(value_->toml()), found));
}

void Field::expect_keys(std::string_view table) const {
  if (value_ == nullptr) return;
  const Names& known = keys_of(table);
  if (value_->table() == nullptr) expected(formatted("a table with keys among {}", joined(known, ", ")));
  for (const auto& entry : *value_->table()) {
    const std::string& name = entry.first;
    if (contains(known, name)) continue;
    if (const std::string_view ours = key_known_as(table, name); !ours.empty())
      (*this)[name].fail(formatted("is not a known key; did you mean {}?", ours));
    for (const std::string_view home : {"", "schedule", "model", "optimizer"}) {
      if (!contains(keys_of(home), name)) continue;
      (*this)[name].fail(home.empty()
                             ? formatted("is not a known key; {} belongs above the first [table]", name)
                             : formatted("is not a known key; did you mean {}.{}?", home, name));
    }
    const std::string_view near = nearest(name, known);
    (*this)[name].fail(near.empty()
                           ? formatted("is not a known key; the keys here are {}", joined(known, ", "))
                           : formatted("is not a known key; did you mean {}?", (*this)[near].key_));
  }
}

void Field::expect_only(std::string_view key) const {
  if (value_->table()->size() > 1) fail(formatted("has other keys beside {}; keep one form", key));
}

double Field::real(std::optional<double> otherwise) const {
  if (value_ == nullptr && otherwise) return *otherwise;
  if (value_ == nullptr) expected("a finite number");
  if (value_->integer() != nullptr) return double(*value_->integer());
  double number = value_->real() != nullptr ? *value_->real() : NAN;
  if (const std::string* formula = value_->text())
    number = context_ != nullptr ? context_->evaluate(*this) : Formula(*formula, where(), {})();
  if (!std::isfinite(number)) expected("a finite number", number);
  return number;
}

double Field::positive(std::optional<double> otherwise) const {
  if (value_ == nullptr && !otherwise) expected("a number above 0");
  const double number = real(otherwise);
  if (number <= 0) expected("a number above 0", number);
  return number;
}

double Field::between(double low, double high, std::optional<double> otherwise) const {
  const double number = real(otherwise);
  if (number < low || number > high) expected(formatted("a number from {} to {}", low, high), number);
  return number;
}

double nearest_count(double value) {
  return std::abs(value - std::round(value)) <= std::min(1e-13 * std::abs(value), 1e-3) ? std::round(value)
                                                                                        : value;
}

std::uint64_t Field::count(std::uint64_t least, std::uint64_t most,
                           std::optional<std::uint64_t> otherwise) const {
  if (value_ == nullptr && otherwise) return *otherwise;
  std::int64_t number = -1;
  if (value_ != nullptr && value_->integer() != nullptr) number = *value_->integer();
  double written = NAN;
  if (value_ != nullptr && value_->real() != nullptr) written = nearest_count(*value_->real());
  if (value_ != nullptr && value_->text() != nullptr) written = std::round(real());
  if (std::abs(written) <= 0x1p53 && written == std::floor(written)) number = std::int64_t(written);
  if (number < 0 || std::uint64_t(number) < least || std::uint64_t(number) > most)
    expected(formatted("a whole number from {} to {}", least, most), written);
  return number;
}

bool Field::flag() const {
  if (value_ == nullptr) return false;
  if (value_->boolean() != nullptr) return *value_->boolean();
  if (value_->text() == nullptr) expected("true or false");
  return choice({"false", "true"}) == 1;
}

std::size_t Field::choice(const Names& names) const {
  if (value_ == nullptr) return 0;
  const std::string* word = value_->text();
  for (std::size_t i = 0; word != nullptr && i < names.size(); ++i) {
    if (same_name(split(*word, '\n').front(), names[i])) return i;
  }
  fail(formatted("must be one of \"{}\", not {}{}", joined(names, "\", \""), abridged(value_->toml()),
                 word == nullptr ? "" : suggestion(*word, names)));
}

std::vector<double> Field::reals() const {
  std::vector<double> numbers;
  for (const Field& item : items()) numbers.push_back(item.real());
  if (numbers.empty()) expected("a list of at least one number");
  return numbers;
}

std::shared_ptr<const Attachment> Field::attachment() const {
  if (context_ == nullptr || value_->text() == nullptr || !context_->attachments().contains(*value_->text()))
    fail("names no attached array; in an experiment file, use { file = \"...\" }");
  return context_->attachments().at(*value_->text());
}

std::filesystem::path Field::path() const {
  if (value_ == nullptr || value_->text() == nullptr || value_->text()->empty())
    expected("the path of a file");
  const std::filesystem::path& folder = value_->origin().source->folder;
  std::string written = *value_->text();
  std::error_code error;
  if (const char* home = std::getenv("HOME"); home != nullptr && written.starts_with("~/"))
    written.replace(0, 1, home);
  if (!std::filesystem::exists(folder / written, error))
    std::replace(written.begin(), written.end(), '\\', '/');
  const std::filesystem::file_status status = std::filesystem::status(folder / written, error);
  if (std::filesystem::is_regular_file(status)) return folder / written;
  if (std::filesystem::exists(status)) {
    fail(formatted("names {}, which is not a regular file; give a file that can be read twice", written));
  }
  fail(formatted(
      "names {}, which does not exist; paths are relative to the experiment file, or to the working "
      "directory in --set",
      (folder / *value_->text()).string()));
}

}  // namespace twinsgd
