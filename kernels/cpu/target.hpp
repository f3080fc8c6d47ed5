// What each instruction set's copy of the kernels offers.
#pragma once

#include "kernels/core/device.hpp"
#include "kernels/cpu/cpu_device.hpp"

namespace twinsgd {

struct SimdTarget {
  /// Lays a space out for one precision. The result is only for this target's `simulate`.
  std::shared_ptr<const void> (*lay_out)(const Space& space, bool double_precision);
  bool (*simulate)(Job& job, const void* tables, JobSignals& signals);
  Ceilings (*measure_ceilings)(std::size_t table_bytes);
};

SimdTarget baseline_target();
SimdTarget avx2_target();
SimdTarget avx512_target();
/// Has only the first two, and only for problems of which narrow_target_accepts().
SimdTarget narrow_target();
bool narrow_target_accepts(const Problem& problem);

struct ArrayLoops;
/// False if it was stopped first.
bool run_definition_on_cpu(Job& job, const ArrayLoops& loops, JobSignals& signals);

}  // namespace twinsgd
