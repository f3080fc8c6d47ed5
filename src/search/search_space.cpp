#include "search/search_space.hpp"

#include <cmath>

#include "experiment/keys.hpp"
#include "experiment/point_context.hpp"
#include "support/format.hpp"

namespace twinsgd {
namespace {

constexpr std::size_t kMostDimensions = 100;

}  // namespace

Value::Table searched_keys(const Value& document) {
  const Field table = Field(document, "")["search"];
  if (!table || table->table() == nullptr || table->table()->empty())
    table.expected("a table of ranges, such as \"schedule.eta\" = { from = 0.001, to = 1, scale = \"log\" }");
  return dotted_entries(*table);
}

double SearchSpace::Range::at(double part) const {
  // Each whole number gets an equal share of a linear range.
  const double low = whole ? from - 0.499 : from;
  const double high = whole ? to + 0.499 : to;
  const double value = logarithmic ? low * std::pow(high / low, part) : low + (high - low) * part;
  // Seven digits keep worst.toml readable.
  return std::clamp(whole ? std::round(value) : std::stod(formatted("{:.7g}", value)), from, to);
}

SearchSpace::Range SearchSpace::read_range(const Field& field, const std::string& key) {
  if (contains(Names{"seed", "replicates", "twins", "target_error", "checkpoints"}, key) ||
      contains(Names{"sweep", "search", "compare", "conjecture"}, split(key, '.')[0]))
    field.fail("is no part of an instance, and cannot be searched; remove it");
  field.expect_keys("interval");
  const bool logarithmic = field["scale"].choice({"linear", "log"}) == 1;
  const auto end = [&](const Field& given) {
    return logarithmic ? given.positive() : given.between(-1e300, 1e300);
  };
  const bool is_list =
      contains(Names{"model.H", "model.Sigma", "preconditioner", "model.mean", "start"}, key);
  const double from = end(field["from"]);
  Range range{key, from, end(field["to"]), logarithmic, holds_counts(key), is_list, field->origin()};
  if (range.whole) range.from = std::ceil(nearest_count(range.from));
  if (range.whole) range.to = std::min(std::floor(nearest_count(range.to)), 0x1p53);
  if (range.from > range.to)
    field.fail(formatted("is an empty range; give a `from` that is at most `to`{}",
                         range.whole ? ", with a whole number between" : ""));
  return range;
}

SearchSpace::SearchSpace(const Value& document, const Attachments& attachments, Inputs& inputs)
    : base_(document.with({"search"}, nullptr)), where_(Field(document, "")["search"].where()) {
  for (const auto& [key, value] : searched_keys(document)) {
    // A key that is given again, as by --set, takes its later range.
    std::erase_if(ranges_, [&key = key](const Range& range) { return range.key == key; });
    ranges_.push_back(read_range(Field(value, "search." + key), key));
  }
  if (std::ranges::any_of(ranges_, &Range::is_list)) length_ = list_length(attachments, inputs);
  for (Range& range : ranges_) {
    range.first = dimensions_;
    dimensions_ += range.is_list ? length_ : 1;
  }
  if (dimensions_ > kMostDimensions) {
    Field(document, "")["search"].fail(formatted(
        "has {} numbers to choose, and the limit is {}; lower d, or search a key such as model.H.decay",
        dimensions_, kMostDimensions));
  }
}

/// The largest d of any instance.
std::size_t SearchSpace::list_length(const Attachments& attachments, Inputs& inputs) const {
  Value document = base_;
  for (const Range& range : ranges_) {
    if (!range.is_list) document = with_setting(document, range.key, Value(range.to, range.origin));
  }
  document = with_defaults(document);
  const Varying none;
  return std::size_t(PointContext(document, attachments, none, inputs).dimension());
}

Value::Table SearchSpace::choices_at(const Place& place) const {
  std::size_t length = length_;
  for (const Range& range : ranges_) {
    if (range.key == "model.d") length = std::min(length, std::size_t(range.at(place[range.first])));
  }
  Value::Table choices;
  for (const Range& range : ranges_) {
    Value::List entries;
    for (std::size_t j = 0; j < (range.is_list ? length : 1); ++j) {
      const double value = range.at(place[range.first + j]);
      entries.push_back(range.whole ? Value(std::int64_t(value), range.origin) : Value(value, range.origin));
    }
    choices.emplace_back(range.key, range.is_list ? Value(entries, range.origin) : entries[0]);
  }
  return choices;
}

std::vector<std::string> SearchSpace::edges_at(const Place& place) const {
  constexpr double kNear = 0.01;
  std::vector<std::string> edges;
  const Value::Table choices = choices_at(place);
  for (std::size_t i = 0; i < ranges_.size(); ++i) {
    const Range& range = ranges_[i];
    const std::vector<double> values = Field(choices[i].second, range.key).reals();
    for (const bool upper : {false, true}) {
      const auto is_at_end = [&](double value) {
        return upper ? value >= range.at(1 - kNear) : value <= range.at(kNear);
      };
      if (range.from == range.to || std::ranges::none_of(values, is_at_end)) continue;
      edges.push_back(
          formatted("{}{} is at the {} edge of its range, {:g}; widen the range, since a tighter instance "
                    "may lie beyond",
                    range.is_list ? "an entry of " : "", range.key, upper ? "upper" : "lower",
                    upper ? range.to : range.from));
    }
  }
  return edges;
}

Value SearchSpace::document_at(const Place& place) const {
  Value document = base_;
  for (const auto& [key, value] : choices_at(place)) document = with_setting(document, key, value);
  return document;
}

}  // namespace twinsgd
