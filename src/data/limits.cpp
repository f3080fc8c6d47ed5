#include "data/limits.hpp"

#include "data/data.hpp"
#include "data/words.hpp"

namespace twinsgd::data {

void check_data_size(std::string_view source, std::uint64_t rows, std::uint64_t d) {
  if (d > kMaxDimension) {
    refuse("{}: {} features are more than the limit of {}; keep fewer, or project them down", source, d,
           kMaxDimension);
  }
  if (rows > kMaxRows || rows * d > kMaxCells) {
    refuse(
        "{}: {} rows of {} features are too many to hold densely (the limits are {} rows and {} values); "
        "use a subset of the rows",
        source, rows, d, kMaxRows, kMaxCells);
  }
}

void check_matrix_shape(std::string_view source, std::uint64_t rows, std::uint64_t columns) {
  if (rows == 1 || columns == 1) {
    if (rows * columns > kLongestList || rows > kLongestList || columns > kLongestList)
      refuse("{}: a list of {} x {} numbers is past the limit of {}; use a shorter one", source, rows,
             columns, kLongestList);
  } else if (rows > kMaxDimension || columns > kMaxDimension) {
    refuse(
        "{}: a {} x {} matrix is past the limit of d = {}; use a smaller one, or give a diagonal as a list",
        source, rows, columns, kMaxDimension);
  }
  if (rows == 0 || columns == 0 || (rows != columns && rows != 1 && columns != 1)) {
    refuse("{}: the matrix is {} x {}; give a square matrix, or its diagonal as one row or column", source,
           rows, columns);
  }
}

}  // namespace twinsgd::data
