// Gaussian vectors on the host, from the same streams and transform as the kernels'.
#pragma once

#include <algorithm>

#include "kernels/core/models/quadratic.hpp"

namespace twinsgd {

inline void fill_normals(const Stream& stream, u64 index, double* out, std::size_t count) {
  for (std::size_t j = 0; j < count; j += 4) {
    double four[4];
    four_variates<Quadratic>(stream, index, u32(j / 4), four);
    std::copy_n(four, std::min<std::size_t>(4, count - j), out + j);
  }
}

}  // namespace twinsgd
