#include "experiment/sweep.hpp"

#include <charconv>
#include <cmath>

#include "experiment/keys.hpp"
#include "experiment/point_context.hpp"
#include "support/format.hpp"

namespace twinsgd {
namespace {

constexpr std::size_t kLargestSweep = 1'000'000;

bool is_range(const Value& value) {
  // Anything but a number under `from` is for the preconditioner's key of that name.
  const Value* from = value.find("from");
  return (from != nullptr && from->list() == nullptr && from->text() == nullptr) ||
         value.find("to") != nullptr || value.find("count") != nullptr;
}

/// Whether two dotted keys are the same, or one is within the other.
bool overlap(const std::string& a, const std::string& b) {
  return a == b || a.starts_with(b + '.') || b.starts_with(a + '.');
}

void flatten(const Value& value, const std::string& key, Value::Table& out) {
  if (value.table() == nullptr || (!key.empty() && is_range(value))) {
    out.emplace_back(key, value);
    return;
  }
  for (const auto& [name, item] : *value.table())
    flatten(item, key.empty() ? name : formatted("{}.{}", key, name), out);
}

Value::List expand_range(const Field& range, const std::string& key) {
  range.expect_keys("range");
  const bool logarithmic = range["scale"].choice({"linear", "log"}) == 1;
  const double from = logarithmic ? range["from"].positive() : range["from"].real();
  const double to = logarithmic ? range["to"].positive() : range["to"].real();
  const u64 count = range["count"].count(1, kLargestSweep);
  const bool whole_epochs = key == "epochs" && from == std::floor(from) && to == std::floor(to);
  const bool counts = (holds_counts(key) || whole_epochs) && std::max(std::abs(from), std::abs(to)) < 0x1p53;
  Value::List values;
  for (u64 i = 0; i < count; ++i) {
    const double part = count == 1 ? 0 : double(i) / double(count - 1);
    double value =
        logarithmic ? std::pow(from, 1 - part) * std::pow(to, part) : from * (1 - part) + to * part;
    if (counts) {
      const std::int64_t whole = std::llround(value);
      if (values.empty() || *values.back().integer() != whole) values.emplace_back(whole, range->origin());
      continue;
    }
    // Rounding makes 0.01 the same point in any range that passes through it.
    const std::string digits = formatted("{:.14g}", value);
    if (i > 0 && i + 1 < count) std::from_chars(digits.data(), digits.data() + digits.size(), value);
    values.emplace_back(value, range->origin());
  }
  return values;
}

/// So that the results show a count as it is used.
Value::List with_whole_counts(Value::List values, const std::string& key) {
  for (Value& value : values) {
    if (value.real() != nullptr && holds_counts(key))
      value = Value(nearest_count(*value.real()), value.origin());
  }
  return values;
}

}  // namespace

bool holds_counts(const std::string& key) {
  const std::string last = split(key, '.').back();
  return last == "n" || last == "batch" || last == "steps" || last == "seed" || last == "twins" ||
         last == "checkpoints" || last == "d" || last == "rows" || last == "rotate" || last == "rank" ||
         last == "points" || last == "every" || last == "hidden" || last == "classes" || last == "keep_pairs";
}

Value::Table dotted_entries(const Value& table) {
  Value::Table entries;
  flatten(table, "", entries);
  return entries;
}

Value with_setting(const Value& document, const std::string& key, const Value& value) {
  const std::vector<std::string> path = split(key, '.');
  Value changed = document;
  // A kind that was given by its name alone must survive the setting of one of its keys.
  if (const Value* name = document.find(path[0]); (path[0] == "optimizer" || path[0] == "average") &&
                                                  path.size() > 1 && name != nullptr &&
                                                  name->text() != nullptr)
    changed = changed.with({path[0], "kind"}, name);
  if (const Value* tables = document.find(path[0]);
      path[0] == "conjecture" && path.size() > 1 && tables != nullptr && tables->list() != nullptr) {
    if (tables->list()->size() != 1) {
      Field(value, key)
          .fail(formatted("could mean any of {} conjectures; edit the file, or set the whole list",
                          tables->list()->size()));
    }
    changed = changed.with({path[0]}, &tables->list()->front());
  }
  changed = changed.with(path, &value);
  if (key != "steps" && key != "epochs") return changed;
  return changed.with({key == "steps" ? "epochs" : "steps"}, nullptr);
}

Value with_kind(const Value& document, const std::string& table, const Value& kind,
                std::string_view kept_from) {
  Value changed = with_setting(document, table + ".kind", kind);
  const Value* given = document.find(table);
  if (kind.text() == nullptr || given == nullptr || given->table() == nullptr) return changed;
  const Names& known = keys_of(table);
  const Names own = keys_of_kind(table, *kind.text());
  for (const auto& [key, value] : *given->table()) {
    if (key != "kind" &&
        std::count(known.begin(), known.end(), key) > std::count(own.begin(), own.end(), key) &&
        value.origin().source->name != kept_from)
      changed = changed.with({table, key}, nullptr);
  }
  return changed;
}

Value with_choice(const Value& document, const std::string& key, const Value& value) {
  if (key == "case") return with_case(document, *value.text());
  const Value* given = key == "optimizer" || key == "average" ? document.find(key) : nullptr;
  return given != nullptr && given->table() != nullptr && value.text() != nullptr
             ? with_kind(document, key, value)
             : with_setting(document, key, value);
}

Value with_flat_sweep(const Value& document) {
  const Field sweep = Field(document, "")["sweep"];
  if (!sweep) return document;
  if (sweep->table() == nullptr) sweep.expected("a table of lists and ranges");
  Value::Table axes = dotted_entries(*sweep);
  std::stable_sort(axes.begin(), axes.end(), [](const auto& a, const auto& b) {
    return a.second.origin().line < b.second.origin().line;
  });
  const Value flat(std::move(axes), sweep->origin());
  return document.with({"sweep"}, &flat);
}

Sweep::Sweep(const Experiment& experiment)
    : base_(experiment.document().with({"sweep"}, nullptr)), attachments_(experiment.attachments()) {
  std::vector<std::string> varied;
  if (const Field cases = Field(base_, "")["case"]) {
    axes_.push_back({"case", case_names(cases)});
    size_ = axes_[0].values.size();
    for (const Field& table : cases.items()) {
      for (const auto& entry : settings_of_case(*table)) varied.push_back(entry.first);
    }
  }
  if (const Value* table = experiment.document().find("sweep")) read_axes(*table, varied);
  for (const Axis& axis : axes_) varied.push_back(axis.key);
  if (!axes_.empty()) find_varying(varied);
  const bool usual_metrics = std::ranges::all_of(axes_, [this](const Axis& axis) {
    const auto is_usual = [&](const Value& value) {
      return has_usual_metrics(with_choice(base_, axis.key, value));
    };
    return !contains(Names{"case", "preconditioner", "preconditioner.estimate", "model", "model.kind",
                           "model.lambda"},
                     axis.key) ||
           std::ranges::all_of(axis.values, is_usual);
  });
  base_ = with_defaults(base_, [&](const std::string& key) {
    return (key == "metrics" && !usual_metrics) ||
           std::ranges::any_of(varied, [&](const std::string& other) { return overlap(key, other); });
  });
}

void Sweep::find_varying(const std::vector<std::string>& keys) {
  const Value* length = base_.find(base_.find("epochs") != nullptr ? "epochs" : "steps");
  varying_.length = length != nullptr && length->text() != nullptr;
  for (auto at = keys.begin(); at != keys.end(); ++at) {
    const std::string& key = *at;
    // One key of a table that has already been varied as a whole.
    const auto is_within = [&](const std::string& table) {
      return key.starts_with(table + '.') && std::find(keys.begin(), at, table) != at;
    };
    varying_.model |= key == "model.kind" || key == "model.loss";
    varying_.optimizer |= key == "optimizer.kind" || is_within("optimizer");
    varying_.momentum |= key == "optimizer" || key == "optimizer.momentum";
    varying_.schedule |= key == "schedule.kind" || is_within("schedule");
    varying_.estimate |=
        key == "preconditioner.shape" || key == "preconditioner.from" || is_within("preconditioner");
    varying_.formula |= key == "schedule.formula";
    varying_.length |= key == "steps" || key == "epochs" ||
                       ((key == "n" || key == "batch") && base_.find("epochs") != nullptr);
  }
}

void Sweep::read_axes(const Value& table, const std::vector<std::string>& of_cases) {
  for (const auto& entry : *table.table()) {
    const std::string& key = entry.first;
    const Field field(entry.second, "sweep." + key);
    const std::string top = split(key, '.').front();
    if (key == "replicates" || top == "sweep" || top == "case" || top == "compare" || top == "search")
      field.fail("cannot be swept; set it once, above the tables");
    if (field->list() == nullptr && !is_range(*field))
      field.expected("a list, or { from = ..., to = ..., count = ... }");
    for (const std::string& other : of_cases) {
      if (other == key || other.starts_with(key + '.'))
        field.fail(formatted("would overwrite {} of a case; drop one of them", other));
    }
    for (const Axis& axis : axes_) {
      const bool lengths =
          (axis.key == "steps" && key == "epochs") || (axis.key == "epochs" && key == "steps");
      if (axis.key == key || axis.key.starts_with(key + '.') || lengths) {
        field.fail(formatted("would overwrite the swept {}; drop one of them", axis.key));
      }
    }
    axes_.push_back(
        {key, field->list() != nullptr ? with_whole_counts(*field->list(), key) : expand_range(field, key)});
    if (axes_.back().values.empty()) field.expected("a list of at least one value");
    size_ *= axes_.back().values.size();
    if (size_ > kLargestSweep)
      field.fail(formatted("takes the sweep past {} points; split the experiment", kLargestSweep));
  }
  for (std::size_t i = axes_.size(); i-- > 1;) axes_[i - 1].stride = axes_[i].stride * axes_[i].values.size();
  for (const Axis& axis : axes_) require_whole(axis);
}

void Sweep::require_whole(const Axis& axis) const {
  const Value* given = &base_;
  for (const std::string& part : split(axis.key, '.')) given = given == nullptr ? nullptr : given->find(part);
  if (given == nullptr || given->table() == nullptr) return;
  const Value::Table& entries = *given->table();
  const bool section = axis.key == "optimizer" || axis.key == "schedule" || axis.key == "model";
  for (const Value& value : axis.values) {
    const auto repeated = [&](const auto& entry) { return value.find(entry.first) != nullptr; };
    // A matrix or a data set with none of the same keys has another form, to which they do not apply.
    if (value.table() == nullptr || (!section && std::none_of(entries.begin(), entries.end(), repeated)))
      continue;
    for (const auto& entry : entries) {
      const std::string key = axis.key + '.' + entry.first;
      if (repeated(entry) ||
          std::any_of(axes_.begin(), axes_.end(), [&](const Axis& other) { return other.key == key; }))
        continue;
      Field(value, "sweep." + axis.key)
          .fail(formatted("has {}, which would drop {}; repeat that key in each swept table, or remove it",
                          abridged(value.toml()), key));
    }
  }
}

std::vector<std::string> Sweep::keys() const {
  std::vector<std::string> keys;
  keys.reserve(axes_.size());
  for (const Axis& axis : axes_) keys.push_back(axis.key);
  return keys;
}

std::vector<std::string> Sweep::values_at(std::size_t point) const {
  std::vector<std::string> values;
  for (const Axis& axis : axes_) {
    const Value& value = axis.at(point);
    values.push_back(value.text() != nullptr ? *value.text() : value.toml());
  }
  return values;
}

std::vector<std::size_t> Sweep::places_at(std::size_t point) const {
  std::vector<std::size_t> places;
  places.reserve(axes_.size());
  for (const Axis& axis : axes_) places.push_back(axis.place(point));
  return places;
}

Value::Table Sweep::choices_at(std::size_t point) const {
  Value::Table choices;
  for (const Axis& axis : axes_) choices.emplace_back(axis.key, axis.at(point));
  return choices;
}

Value Sweep::document_at(std::size_t point) const {
  Value document = base_;
  for (const Axis& axis : axes_) document = with_choice(document, axis.key, axis.at(point));
  return with_defaults(document);
}

Settings Sweep::settings_at(std::size_t point, Inputs& inputs) const {
  return read_settings(document_at(point), attachments_, varying_, inputs);
}

double Sweep::number_at(std::size_t point, const std::string& key, Inputs& inputs) const try {
  const Value document = document_at(point);
  PointContext context(document, attachments_, varying_, inputs);
  Field field = context.root();
  for (const std::string& part : split(key, '.')) field = field[part];
  return field.real();
} catch (const InputError&) {
  return NAN;
}

u64 Sweep::steps_at(std::size_t point, Inputs& inputs) const try {
  const Value document = document_at(point);
  return read_steps(PointContext(document, attachments_, varying_, inputs).root());
} catch (const InputError&) {
  return 0;
}

Value Sweep::resolved() const {
  Value document = base_;
  for (const Axis& axis : axes_) {
    if (axis.key == "case") continue;
    const Value values(axis.values, base_.origin());
    document = document.with({"sweep", axis.key}, &values);
  }
  return document;
}

bool Sweep::sets(const std::string& key) const {
  const Field cases = Field(base_, "")["case"];
  return base_.find(key) != nullptr || contains(keys(), key) ||
         (cases && std::ranges::any_of(cases.items(), [&](const Field& table) { return bool(table[key]); }));
}

}  // namespace twinsgd
