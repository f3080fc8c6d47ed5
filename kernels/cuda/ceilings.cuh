// Measures what a GPU can do at best.
#pragma once

#include "kernels/cuda/queue.cuh"

namespace twinsgd::gpu {

Ceilings measure_ceilings(Queue& queue, int resident_threads, std::size_t table_bytes);

}  // namespace twinsgd::gpu
