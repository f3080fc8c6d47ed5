// The sizes past which an input is refused; docs/inputs.md lists them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace twinsgd::data {

inline constexpr std::size_t kMaxRows = 100'000'000;  ///< Also bounds the lines of a text file.
inline constexpr std::size_t kMaxCells = std::size_t{1} << 30;
inline constexpr std::size_t kMaxColumns = 16'384;  ///< Before model.drop is applied.
inline constexpr std::size_t kMaxClasses = 1'000;
inline constexpr std::size_t kMaxLabelBytes = 1'000;
inline constexpr std::size_t kMaxLineBytes = std::size_t{4} << 20;
inline constexpr std::uint64_t kMaxDecompressedBytes = std::uint64_t{16} << 30;

/// Refuses a data set too large to hold densely. `source` opens the message.
void check_data_size(std::string_view source, std::uint64_t rows, std::uint64_t d);

/// Refuses a shape that is neither a square nor a list, or is too large.
void check_matrix_shape(std::string_view source, std::uint64_t rows, std::uint64_t columns);

}  // namespace twinsgd::data
