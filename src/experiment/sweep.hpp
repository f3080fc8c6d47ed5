// The points of an experiment: the product of its swept lists, last key fastest.
#pragma once

#include "experiment/settings.hpp"
#include "twinsgd/experiment.hpp"

namespace twinsgd {

class Sweep {
 public:
  explicit Sweep(const Experiment& experiment);

  std::size_t size() const { return size_; }
  std::vector<std::string> keys() const;
  /// As the CSV files show them.
  std::vector<std::string> values_at(std::size_t point) const;
  Value::Table choices_at(std::size_t point) const;
  /// For each key, the place of the point's value among values_of(key).
  std::vector<std::size_t> places_at(std::size_t point) const;
  const Value::List& values_of(std::size_t key) const { return axes_[key].values; }
  /// The keys that are not swept, with their defaults.
  const Value& base() const { return base_; }
  /// Whether any point may have this key of the top level.
  bool sets(const std::string& key) const;
  Varying varying() const { return varying_; }
  Settings settings_at(std::size_t point, Inputs& inputs) const;
  /// 0 if they cannot be read.
  u64 steps_at(std::size_t point, Inputs& inputs) const;
  /// The point that differs only in having this place for one key.
  std::size_t neighbour(std::size_t point, std::size_t key, std::size_t place) const {
    return point + (place - axes_[key].place(point)) * axes_[key].stride;
  }
  /// What a dotted key comes to at a point; NaN if it is no number or formula.
  double number_at(std::size_t point, const std::string& key, Inputs& inputs) const;

  /// The experiment with its defaults filled in, and its ranges written out.
  Value resolved() const;

 private:
  struct Axis {
    std::string key;
    Value::List values;
    std::size_t stride = 1;

    std::size_t place(std::size_t point) const { return point / stride % values.size(); }
    const Value& at(std::size_t point) const { return values[place(point)]; }
  };

  Value document_at(std::size_t point) const;
  void read_axes(const Value& table, const std::vector<std::string>& of_cases);
  /// The keys are those that vary, in the order in which they are set.
  void find_varying(const std::vector<std::string>& keys);
  /// Refuses a swept table that would silently drop a key of the table that it replaces.
  void require_whole(const Axis& axis) const;

  Value base_;
  Attachments attachments_;
  std::vector<Axis> axes_;
  std::size_t size_ = 1;
  Varying varying_;
};

/// Whether a dotted key takes only whole numbers.
bool holds_counts(const std::string& key);
/// The lists and ranges of a nested table, by dotted key.
Value::Table dotted_entries(const Value& table);

/// `document` with `value` at a dotted key. Setting one of steps and epochs unsets the other.
Value with_setting(const Value& document, const std::string& key, const Value& value);

/// The same for a swept value. A kind that is swept by its name keeps those of the document's keys that it
/// takes.
Value with_choice(const Value& document, const std::string& key, const Value& value);

/// `document` with `kind` as the kind of a table, less the keys that only other kinds take. Those that were
/// written in the source named `kept_from` stay, to be refused.
Value with_kind(const Value& document, const std::string& table, const Value& kind,
                std::string_view kept_from = {});

/// Checks the [[case]] tables.
Value::List case_names(const Field& cases);
/// By dotted key.
Value::Table settings_of_case(const Value& table);
/// `document` with the settings of one of its cases in the place of them all.
Value with_case(const Value& document, const std::string& name);
/// `document` with a dotted key taken out of every case.
Value without_in_cases(const Value& document, const std::string& key);

/// `document` with its [sweep] as one table of dotted keys, in the order written.
Value with_flat_sweep(const Value& document);

}  // namespace twinsgd
