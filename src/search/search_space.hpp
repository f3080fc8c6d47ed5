// The instances that [search] allows, each as a place in the unit cube.
#pragma once

#include "experiment/sweep.hpp"

namespace twinsgd {

/// Safe to use from many threads.
class SearchSpace {
 public:
  using Place = std::vector<double>;

  /// `document` has no [sweep].
  SearchSpace(const Value& document, const Attachments& attachments, Inputs& inputs);

  std::size_t dimensions() const { return dimensions_; }
  /// "file:line: search"
  const std::string& where() const { return where_; }
  /// The value of each key of [search].
  Value::Table choices_at(const Place& place) const;
  /// A sentence for each end of a range that a choice lies at.
  std::vector<std::string> edges_at(const Place& place) const;
  /// The experiment with those values, and without [search].
  Value document_at(const Place& place) const;

 private:
  struct Range {
    std::string key;
    double from, to;
    bool logarithmic, whole;
    bool is_list;  ///< A diagonal or a vector, with a range for each entry.
    Origin origin;
    std::size_t first = 0;  ///< Its first dimension of a place.

    double at(double part) const;
  };

  static Range read_range(const Field& field, const std::string& key);
  std::size_t list_length(const Attachments& attachments, Inputs& inputs) const;

  Value base_;
  std::string where_;
  std::vector<Range> ranges_;
  std::size_t length_ = 1, dimensions_ = 0;
};

/// The keys of [search], dotted, each with its range. Refuses an experiment that has none.
Value::Table searched_keys(const Value& document);

}  // namespace twinsgd
