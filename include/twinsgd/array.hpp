// A dense table of numbers, as the library takes matrices and data sets.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace twinsgd {

struct Array {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<double> values;  ///< Row-major.
};

/// The categorical columns of a data set, by their position from 0. Each of a column's values is an index
/// into its words; or, if it has none, a number that names a category.
using Categories = std::map<std::size_t, std::vector<std::string>>;

}  // namespace twinsgd
