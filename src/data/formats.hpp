// The reader of each format, and the choice among them by a file's content.
#pragma once

#include "data/lines.hpp"
#include "data/raw_data_set.hpp"

namespace twinsgd::data {

RawDataSet raw_data_from(Input input, const DataOptions& options);
MatrixFile matrix_from(Input input);
std::string text_from(Input input, std::size_t max_bytes);

/// Each judges by what is ahead, and consumes nothing.
bool looks_like_arff(Lines& lines);
bool looks_like_libsvm(Lines& lines);
bool looks_like_matrix_market(Lines& lines);
bool looks_like_npy(Input& input);

RawDataSet read_arff(Lines& lines, const DataOptions& options);
RawDataSet read_libsvm(Lines& lines, const DataOptions& options);
RawDataSet read_npy_data(Input& input, const DataOptions& options);
RawDataSet read_table_data(Lines& lines, const DataOptions& options);

Array read_matrix_market(Lines& lines);
Array read_npy_matrix(Input& input);
MatrixFile read_table_matrix(Lines& lines);

}  // namespace twinsgd::data
