// A dense table of numbers, as the library takes matrices and data sets.
#pragma once

#include <cstddef>
#include <vector>

namespace twinsgd {

struct Array {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<double> values;  ///< Row-major.
};

}  // namespace twinsgd
