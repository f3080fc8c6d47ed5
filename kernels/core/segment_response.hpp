// How a run of draws acts on one coordinate of the quadratic under a linear rule. The state has three parts:
// the iterate, the velocity and the average. Over the run,
//   state <- retention * state + the sum over its draws of gain * point.
#pragma once

#include "kernels/core/method.hpp"
#include "kernels/core/schedule.hpp"

namespace twinsgd {

inline constexpr int kResponseParts = 3;

/// The backward pass of docs/methods.md, from one `part` of the state after draws [begin, end). It calls
/// keep(i, gain) for the run's i-th update. A batch may span two runs, of which the first takes its
/// retention.
template <class V, class Keep>
TWINSGD_HD void respond(const Method& method, const StepSizes& sizes, u64 begin, u64 end, const V& curvature,
                        u32 part, V (&retention)[kResponseParts], Keep keep) {
  const bool heavy = method.rule.is<Momentum>();
  const V momentum = constant<V>(heavy ? method.rule_parameters.at[Momentum::kMomentum] : 0);
  const bool nesterov = heavy && method.rule_parameters.at[Momentum::kNesterov] != 0;
  const V per_draw = constant<V>(1.0 / method.batch), zero = constant<V>(0);
  const u64 first = begin / method.batch;
  // That part's sensitivity to the iterate, to minus the velocity, and to the average.
  V x = constant<V>(part == 0 ? 1 : 0);
  V v = constant<V>(part == 1 ? -1 : 0);
  double y = part == 2 ? 1 : 0;
  for (u32 i = u32((end - 1) / method.batch - first) + 1; i-- > 0;) {
    const double moved = y == 0 ? 0 : y * method.average_weight<double>(first + i);
    const V measured = x + constant<V>(moved);
    const V pull = constant<V>(sizes.at(first + i)) * measured;
    const V later = v + (nesterov ? momentum * pull : pull);
    const V response = nesterov ? later + pull : later;
    keep(i, response * per_draw);
    if (i == 0 && begin % method.batch != 0) break;
    x = neg_mul_add(curvature, response, measured);
    v = heavy ? momentum * later : zero;
    y -= moved;
  }
  retention[0] = x;
  retention[1] = zero - v;
  retention[2] = constant<V>(y);
}

}  // namespace twinsgd
