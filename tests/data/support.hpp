// Reads bytes as if they were a file, and states what should come of them.
#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "data/formats.hpp"
#include "tests/data/whole_set.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd::data_test {

using Values = std::vector<double>;
using Signs = std::vector<double>;
using Phrases = std::initializer_list<std::string_view>;

inline DataSet data_of(std::string_view bytes, const DataOptions& options = {}) {
  return data::data_set_from(data::open_bytes("sample", bytes), options);
}

inline Array matrix_of(std::string_view bytes) {
  return data::matrix_from(data::open_bytes("sample", bytes)).array;
}

/// The default options with one changed.
template <class Field, class Value>
DataOptions with(Field DataOptions::*field, Value value, DataOptions options = {}) {
  options.*field = value;
  return options;
}

inline void expect_phrases(const std::string& text, Phrases phrases) {
  for (const std::string_view phrase : phrases) {
    EXPECT_NE(text.find(phrase), text.npos) << "no \"" << phrase << "\" in: " << text;
  }
}

template <class Read>
void expect_refusal(const Read& read, Phrases phrases) {
  try {
    read();
    ADD_FAILURE() << "not refused; expected: " << *phrases.begin();
  } catch (const InputError& error) {
    expect_phrases(error.what(), phrases);
  }
}

inline void expect_data_refused(std::string_view bytes, Phrases phrases, const DataOptions& options = {}) {
  expect_refusal([&] { data_of(bytes, options); }, phrases);
}

inline void expect_matrix_refused(std::string_view bytes, Phrases phrases) {
  expect_refusal([&] { matrix_of(bytes); }, phrases);
}

/// The plain example is three rows: (1.5, 0) is +1, (-2, 4) is -1, and (0, 0.25) is +1.
inline void expect_plain_example(std::string_view bytes, const DataOptions& options = {}) {
  SCOPED_TRACE(bytes);
  try {
    const DataSet set = data_of(bytes, options);
    EXPECT_EQ(set.features.columns, 2U);
    EXPECT_EQ(set.features.values, (Values{1.5, 0, -2, 4, 0, 0.25}));
    EXPECT_EQ(set.labels, (Signs{1, -1, 1}));
  } catch (const InputError& error) {
    ADD_FAILURE() << error.what();
  }
}

}  // namespace twinsgd::data_test
