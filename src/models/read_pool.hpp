// Reads or draws the rows of a pool, and applies standardize and intercept.
#pragma once

#include "geometry/pool.hpp"
#include "models/pool_spec.hpp"

namespace twinsgd {

/// `d` is model.d, or 0. It can give a LIBSVM file more features than it shows.
Pool read_pool(const DataSpec& spec, std::size_t d);

}  // namespace twinsgd
