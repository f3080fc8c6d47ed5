// Reads or draws the rows of a pool, and applies standardize and intercept.
#pragma once

#include "experiment/specs.hpp"
#include "geometry/pool.hpp"

namespace twinsgd {

Pool read_pool(const DataSpec& spec);

}  // namespace twinsgd
