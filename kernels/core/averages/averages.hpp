// The table of averages. After update k, average += weight(parameters, k) * (iterate - average), and metrics
// are taken at the average. kName, kKeys and kDefaults are as for a rule.
#pragma once

#include "kernels/core/averages/exponential.hpp"
#include "kernels/core/averages/last_iterate.hpp"
#include "kernels/core/averages/uniform.hpp"
#include "kernels/core/one_of.hpp"

namespace twinsgd {

using AverageKind = OneOf<LastIterate, UniformAverage, ExponentialAverage>;

}  // namespace twinsgd
