// Joins the rows of model.test_data to those of model.data, so that both are coded alike.
#include <algorithm>
#include "data/limits.hpp"
#include "data/raw_data_set.hpp"
#include "data/words.hpp"

namespace twinsgd::data {
namespace {

/// Adds the columns of zeros that a sparse file could not show.
void widen_sparse(RawDataSet& raw, std::size_t features) {
  if (!raw.index_base || raw.features.columns >= features) return;
  check_data_size(raw.source, raw.features.rows, features);
  widen(raw.features, features, 0);
  while (raw.columns.features.size() < features) {
    raw.columns.features.push_back(raw.columns.names.size());
    raw.columns.names.emplace_back();
    raw.columns.kept.push_back(false);
  }
}

void require_same_columns(const RawDataSet& raw, const RawDataSet& test) {
  const Columns &ours = raw.columns, &theirs = test.columns;
  const auto differ = [&](const std::string& found, const std::string& expected) {
    refuse("{}: has {}, where {} has {}; give model.test_data the same columns, in the same order",
           test.source, found, raw.source, expected);
  };
  if (theirs.features.size() != ours.features.size())
    differ(formatted("{} features", theirs.features.size()), std::to_string(ours.features.size()));
  // Where either has no name, only a column's place can tell.
  const bool by_place = ours.label && theirs.label && ours.names.size() == theirs.names.size();
  const auto same = [&](std::size_t a, std::size_t b) {
    return ours.names[a].empty() || theirs.names[b].empty() ? !by_place || a == b
                                                            : fold(ours.names[a]) == fold(theirs.names[b]);
  };
  if (ours.label && theirs.label && !same(*ours.label, *theirs.label))
    differ("its label in " + theirs.describe(*theirs.label), "it in " + ours.describe(*ours.label));
  for (std::size_t j = 0; j < ours.features.size(); ++j) {
    if (!same(ours.features[j], theirs.features[j]))
      differ(theirs.describe_feature(j), ours.describe_feature(j));
  }
}

}  // namespace

void append_test_rows(RawDataSet& raw, RawDataSet test, const DataOptions& options) {
  if (test.features.rows == 0) refuse("{}: has no rows of data; check that it is complete", test.source);
  if (!options.one_hot && test.text.has_words()) test.text.refuse_words(test.columns);
  widen_sparse(test, raw.features.columns);
  widen_sparse(raw, test.features.columns);
  require_same_columns(raw, test);
  check_data_size(test.source, raw.features.rows + test.features.rows, raw.features.columns);
  raw.text.append(test.text, raw.features.rows);
  if (const auto stranger = raw.labels.append(test.labels))
    refuse(
        "{}: has the label {}, which {} lacks; give model.test_data only the classes of model.data, spelt "
        "the same",
        test.source, cite(*stranger), raw.source);
  raw.features.values.insert(raw.features.values.end(), test.features.values.begin(),
                             test.features.values.end());
  raw.features.rows += raw.test_rows = test.features.rows;
  std::ranges::move(test.warnings, std::back_inserter(raw.warnings));
}

}  // namespace twinsgd::data
