// Measures what a GPU can do at best.
#pragma once

#include "kernels/device.hpp"

namespace twinsgd::gpu {

Ceilings measure_ceilings(int resident_threads, std::size_t table_bytes);

}  // namespace twinsgd::gpu
