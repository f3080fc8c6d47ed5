// All that the instruction sets share. A file that is compiled for each includes this first, so that none of
// it is compiled with one set's attributes.
#pragma once

#include <bit>
#include <chrono>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "kernels/core/fused_step.hpp"
#include "kernels/core/interruption.hpp"
#include "kernels/core/network_passes.hpp"
#include "kernels/core/operations.hpp"
#include "kernels/core/sample_fit.hpp"
#include "kernels/core/segment_response.hpp"
#include "kernels/cpu/blas.hpp"
#include "kernels/cpu/parallel.hpp"
#include "kernels/cpu/target.hpp"
