// What the fuzz targets share: options taken from the input, and the promises that every result keeps.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "data/formats.hpp"
#include "tests/data/whole_set.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd::fuzz {

inline void require(bool promise) {
  if (!promise) std::abort();
}

inline std::string_view as_text(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

/// Runs `read`, which may refuse its input, but only with an InputError that names the file.
template <class Read>
void allow_refusal(std::string_view bytes, const Read& read) {
  try {
    read(data::open_bytes("fuzzed", bytes));
  } catch (const InputError& error) {
    require(std::string_view(error.what()).starts_with("fuzzed"));
  }
}

inline void check_array(const Array& array) {
  require(array.rows > 0 && array.columns > 0 && array.columns <= kMaxDimension);
  require(array.values.size() == array.rows * array.columns);
  require(std::all_of(array.values.begin(), array.values.end(), [](double v) { return std::isfinite(v); }));
}

/// Removes two bytes and reads them as options; two zeros give the defaults.
inline DataOptions take_options(std::string_view& bytes) {
  DataOptions options;
  if (bytes.size() < 2) return options;
  const unsigned layout = static_cast<unsigned char>(bytes[0]);
  const unsigned roles = static_cast<unsigned char>(bytes[1]);
  bytes.remove_prefix(2);
  if ((layout & 1) != 0) options.header = (layout & 2) != 0;
  if ((layout & 4) != 0) options.decimal = (layout & 8) != 0 ? ',' : '.';
  if ((layout & 16) != 0) options.delimiter = ",;\t "[layout >> 5 & 3];
  options.missing = static_cast<Missing>((roles & 3) % 3);
  if ((roles & 4) != 0) options.positive = "1";
  if ((roles & 8) != 0) options.label = (layout & 128) != 0 ? ColumnRef("y") : ColumnRef(std::size_t{1});
  if ((roles & 16) != 0) options.drop = {std::size_t{2}};
  if ((roles & 32) != 0) options.index_base = static_cast<int>(roles >> 6 & 1);
  options.one_hot = (roles & 64) != 0;
  options.real_targets = (roles & 128) != 0;
  return options;
}

inline void check_data_set(std::string_view bytes, const DataOptions& options) {
  allow_refusal(bytes, [&](data::Input input) {
    const DataSet set = data::data_set_from(std::move(input), options);
    check_array(set.features);
    if (options.real_targets) return check_array({set.features.rows, 1, set.labels});
    const auto positives = static_cast<std::size_t>(std::count(set.labels.begin(), set.labels.end(), 1));
    const auto negatives = static_cast<std::size_t>(std::count(set.labels.begin(), set.labels.end(), -1));
    require(positives > 0 && negatives > 0 && positives + negatives == set.features.rows);
  });
}

inline void check_matrix(std::string_view bytes) {
  allow_refusal(bytes, [](data::Input input) {
    const Array matrix = data::matrix_from(std::move(input)).array;
    check_array(matrix);
    require(matrix.rows == matrix.columns || matrix.rows == 1 || matrix.columns == 1);
  });
}

}  // namespace twinsgd::fuzz
