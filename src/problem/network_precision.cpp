// The network stepper subtracts a twin from its base, and no linear model forecasts its rounding. So f32 is
// taken only where a hit must outweigh it: docs/methods.md gives the rule.
#include "geometry/pool.hpp"
#include "problem/precision.hpp"

namespace twinsgd {
namespace {

/// Empty if f32 is enough.
std::string why_not_single(const Pool& pool, const Problem& problem) {
  const Method& method = problem.method;
  const DenseNetwork::Loss loss = problem.network->loss;
  if (loss != DenseNetwork::kSoftmax && loss != DenseNetwork::kLogistic)
    return "this loss's slope can be lost in the rounding of a margin";
  if (problem.n > 1 << 16 || u64(problem.n) * method.batch > 1 << 26)
    return "one point's share of so large a sample is near to its rounding";
  if (const LinearRule rule = method.linear_rule(0);
      rule.adaptive && (rule.memory > 1001 || rule.epsilon < 1e-12))
    return "the optimiser's sum of squares needs more digits";
  if (problem.schedule.largest() < 1e-9 || !(pool.largest_feature > 1e-4 && pool.largest_feature < 1e4))
    return "the features or the steps are of an extreme size";
  return {};
}

}  // namespace

Arithmetic network_arithmetic(const Settings& settings, const Pool& pool, const Problem& problem) {
  using Choice = Settings::PrecisionChoice;
  const std::string why = why_not_single(pool, problem);
  if (settings.precision == Choice::kF64 || (settings.precision == Choice::kAuto && !why.empty())) return {};
  return {Precision::kCompensated,
          {},
          why.empty() ? "" : "f32 may not resolve this problem, since " + why + "; set precision = \"auto\""};
}

}  // namespace twinsgd
