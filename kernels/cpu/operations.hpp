// Runs the definition of training on one core.
#pragma once

#include "kernels/core/device.hpp"

namespace twinsgd {

/// False if it was stopped first.
bool run_definition_on_cpu(Job& job, JobSignals& signals);

}  // namespace twinsgd
