// Reads NumPy's .npy arrays of integers, floats and booleans, in either order and byte order.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "data/block_queue.hpp"
#include "data/formats.hpp"
#include "data/limits.hpp"
#include "data/numbers.hpp"
#include "data/words.hpp"
#include "support/contains.hpp"

namespace twinsgd::data {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyHeader {
  char kind = 'f';  ///< As in a NumPy type string: f, i, u or b.
  std::size_t item_size = 0;
  bool big_endian = false;
  bool column_major = false;
  std::uint64_t rows = 0;
  std::uint64_t columns = 0;
};

std::uint64_t unsigned_from(std::string_view bytes, bool big_endian) {
  std::uint64_t bits = 0;
  for (std::size_t k = 0; k < bytes.size(); ++k) {
    bits = bits << 8 | static_cast<unsigned char>(bytes[big_endian ? k : bytes.size() - 1 - k]);
  }
  return bits;
}

double half_to_double(std::uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 0x1F);
  const auto fraction = static_cast<double>(bits & 0x3FF);
  double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 0x1F) size = fraction == 0 ? HUGE_VAL : NAN;
  return (bits & 0x8000) != 0 ? -size : size;
}

double npy_item(std::string_view bytes, const NpyHeader& header) {
  // What NumPy saves by default needs no conversion.
  if (header.kind == 'f' && bytes.size() == 8 &&
      header.big_endian == (std::endian::native == std::endian::big)) {
    double value = 0;
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }
  const std::uint64_t bits = unsigned_from(bytes, header.big_endian);
  if (header.kind == 'f') {
    if (bytes.size() == 8) return std::bit_cast<double>(bits);
    return bytes.size() == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : half_to_double(bits);
  }
  if (header.kind != 'i') return static_cast<double>(bits);
  const std::size_t spare = 64 - 8 * bytes.size();
  return static_cast<double>(static_cast<std::int64_t>(bits << spare) >> spare);
}

[[noreturn]] void refuse_npy_header(const Input& input) {
  refuse("{}: the .npy header is damaged or truncated; save the array again with numpy.save", input.name());
}

/// The header's Python dictionary, without blanks and with single quotes.
std::string read_npy_dictionary(Input& input) {
  constexpr std::size_t kLongestHeader = 1 << 16;
  const std::string_view start = input.peek(12);
  if (start.size() < 12 || start[6] < 1 || start[6] > 3) refuse_npy_header(input);
  const std::size_t length_size = start[6] == 1 ? 2 : 4;
  const std::size_t length = unsigned_from(start.substr(8, length_size), false);
  input.skip(8 + length_size);
  if (length > kLongestHeader || input.peek(length).size() < length) refuse_npy_header(input);
  std::string text(input.peek(length).substr(0, length));
  input.skip(length);
  std::erase_if(text, [](char c) { return c <= ' ' || c > '~'; });
  std::replace(text.begin(), text.end(), '"', '\'');
  return text;
}

NpyHeader read_npy_header(Input& input) {
  const std::string text = read_npy_dictionary(input);
  const auto field = [&](std::string_view opening, std::string_view closers) {
    const std::size_t at = text.find(opening);
    const std::size_t end = at == text.npos ? at : text.find_first_of(closers, at + opening.size());
    if (end == text.npos) refuse_npy_header(input);
    return std::string_view(text).substr(at + opening.size(), end - at - opening.size());
  };

  NpyHeader header;
  const std::string_view type = field("'descr':", ",}");
  constexpr std::array kTypes = {"f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"};
  if (type.size() != 5 || std::string_view("<>|=").find(type[1]) == type.npos ||
      !contains(kTypes, type.substr(2, 2))) {
    refuse("{}: the array's type {} is not an integer or a float of up to 64 bits; save array.astype(float)",
           input.name(), cite(type));
  }
  header.big_endian = type[1] == '>';
  header.kind = type[2];
  header.item_size = type[3] - '0';

  const std::string_view order = field("'fortran_order':", ",}");
  if (order != "True" && order != "False") refuse_npy_header(input);
  header.column_major = order == "True";

  std::vector<std::uint64_t> shape;
  for (std::string_view rest = field("'shape':(", ")"); !rest.empty();) {
    std::string_view word = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    if (word.ends_with('L')) word.remove_suffix(1);  // Python 2 marked its long integers.
    const auto extent = parse_count(word);
    if (!extent) refuse_npy_header(input);
    shape.push_back(*extent);
  }
  if (shape.size() > 2) {
    refuse("{}: the array has {} dimensions; reshape it to rows and columns", input.name(), shape.size());
  }
  shape.resize(2, 1);
  header.rows = shape[0];
  header.columns = shape[1];
  return header;
}

/// Memory grows with the bytes that arrive, never with what the header claims.
Array read_npy_values(Input& input, const NpyHeader& header) {
  const std::size_t count = header.rows * header.columns;
  BlockQueue<double> values;
  for (std::size_t done = 0; done < count;) {
    const std::string_view bytes = input.peek(header.item_size);
    const std::size_t items = std::min(bytes.size() / header.item_size, count - done);
    if (items == 0) {
      refuse("{}: is truncated after {} of {} values; fetch or save it again", input.name(), done, count);
    }
    for (std::size_t k = 0; k < items; ++k) {
      values.push(npy_item(bytes.substr(k * header.item_size, header.item_size), header));
    }
    input.skip(items * header.item_size);
    done += items;
  }
  if (!input.peek().empty()) {
    refuse("{}: goes on past its {} values; save one array to a file", input.name(), count);
  }
  if (!header.column_major) return {header.rows, header.columns, values.pop_all()};
  Array array{header.rows, header.columns, std::vector<double>(count)};
  for (std::size_t j = 0; j < array.columns; ++j) {
    for (std::size_t i = 0; i < array.rows; ++i) array.values[i * array.columns + j] = values.pop();
  }
  return array;
}

}  // namespace

bool looks_like_npy(Input& input) { return input.peek(kNpyMagic.size()).starts_with(kNpyMagic); }

/// A two-dimensional array, one column of which holds the labels.
RawDataSet read_npy_data(Input& input, const DataOptions& options) {
  const NpyHeader header = read_npy_header(input);
  RawDataSet raw;
  raw.source = input.name();
  raw.format = ".npy";
  if (header.columns < 2 || header.columns > kMaxColumns) {
    refuse("{}: the array is {} x {}; save one row to an example, with its label and up to {} features",
           raw.source, header.rows, header.columns, kMaxDimension);
  }
  raw.columns = choose_columns(raw.source, std::vector<std::string>(header.columns), options,
                               LabelPlace::kAmongColumns);
  check_data_size(raw.source, header.rows, raw.columns.features.size());
  Array table = read_npy_values(input, header);
  const std::size_t label = raw.columns.label.value();
  for (std::size_t row = 0; row < table.rows; ++row) {
    const double value = table.values[row * table.columns + label];
    // A narrow float is spelled as the user sees it, so that model.positive = 0.1 finds it.
    const bool narrow = header.kind == 'f' && header.item_size == 4 && !options.real_targets;
    const std::string text = narrow ? formatted("{}", static_cast<float>(value)) : formatted("{}", value);
    if (const auto fault = raw.labels.add(text, options)) {
      refuse("{}, row {}, {}: {}", raw.source, row + 1, raw.columns.describe(label), *fault);
    }
  }
  take_features(raw, std::move(table), options);
  return raw;
}

Array read_npy_matrix(Input& input) {
  const NpyHeader header = read_npy_header(input);
  check_matrix_shape(input.name(), header.rows, header.columns);
  Array matrix = read_npy_values(input, header);
  for (std::size_t i = 0; i < matrix.values.size(); ++i) {
    if (std::isfinite(matrix.values[i])) continue;
    refuse("{}, row {}, column {}: {} is not a finite number; correct it", input.name(),
           i / matrix.columns + 1, i % matrix.columns + 1, matrix.values[i]);
  }
  return matrix;
}

}  // namespace twinsgd::data
