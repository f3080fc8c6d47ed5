// Reads NumPy's .npy arrays of integers, floats and booleans, in either order and byte order.
#pragma once

#include "data/input.hpp"
#include "data/raw_data_set.hpp"

namespace twinsgd::data {

bool looks_like_npy(Input& input);

/// A two-dimensional array, one column of which holds the labels.
RawDataSet read_npy_data(Input& input, const DataOptions& options);

Array read_npy_matrix(Input& input);

}  // namespace twinsgd::data
