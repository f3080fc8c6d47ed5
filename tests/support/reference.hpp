// The cases of reference/exact.json, whose values come from programs other than this one.
#pragma once

#include <map>

#include "twinsgd/experiment.hpp"

namespace twinsgd::test {

struct ReferenceCase {
  std::string name;
  Experiment experiment;  ///< With every checkpoint and every metric.
  std::map<std::uint64_t, std::map<std::string, double>> at;
};

std::vector<ReferenceCase> reference_cases();
/// With batches, momentum, shuffling, averaging and adaptive rules.
std::vector<ReferenceCase> optimizer_cases();

}  // namespace twinsgd::test
