// The paper's claims about a simulation. docs/claims.md states each, and proves the corrections.
#pragma once

#include "problem/sweep_point.hpp"
#include "schedules/paper.hpp"
#include "theory/bound.hpp"

namespace twinsgd {

/// The rows of every claim and conjecture about the point's metrics, or `only` of one. One that applies at no
/// checkpoint gets one row, at the last.
std::vector<ClaimRow> claim_rows(const SweepPoint& point, std::string_view only = {});

/// Of the paper's claims about a run.
Names claim_names();
bool has_correction(std::string_view claim);
/// What must be measured to judge the claim. Where it has a choice, it keeps to the `measured`.
std::vector<Metric> metrics_for(std::string_view claim, const std::vector<Metric>& measured);

/// A claim gives one bound for each checkpoint, or a single one that says why it never applies. A claim about
/// one special run gives none for any other. Each is asked only about points within its Scope, which the
/// table in claims.cpp gives.
using Bounds = std::vector<Bound>;
enum class Form { kPrinted, kCorrected };

Bounds stability_in_H(const SweepPoint& point, Form form);
Bounds stability_in_Pinv(const SweepPoint& point, Form form);
Bounds gap_equals_stability(const SweepPoint& point, Form form);
Bounds risk_from_stability(const SweepPoint& point, Form form);

Bounds risk_in_Pinv(const SweepPoint& point, Form form);
Bounds risk_in_H(const SweepPoint& point, Form form);
Bounds risk_in_any_norm(const SweepPoint& point, Form form);
Bounds risk_under_PL(const SweepPoint& point, Form form);
Bounds optimisation_error(const SweepPoint& point, Form form);

Bounds minimax_lower_bound(const SweepPoint& point, Form form);
Bounds single_pass_lower_bound(const SweepPoint& point, Form form);
Bounds lower_bound_for_bad_P(const SweepPoint& point, Form form);
Bounds lower_bound_for_bad_H(const SweepPoint& point, Form form);

Bounds conjectured_bounds(const SweepPoint& point, const Conjecture& conjecture);

struct StepSums {
  double t = 0;
  double total = 0;                  ///< T_t
  double decayed_squares = 0;        ///< The sum over k < t of exp(-rate (T_t - T_k)) eta_k^2.
  double later_decayed_squares = 0;  ///< The same with T_(k+1), which spares each step its own decay.
};

std::vector<StepSums> step_sums(const Schedule& schedule, const std::vector<u64>& checkpoints, double rate);

template <class BoundAt>
Bounds at_checkpoints(const SweepPoint& point, double rate, BoundAt bound_at) {
  Bounds bounds;
  for (const StepSums& sums : step_sums(point.problem->schedule, point.problem->checkpoints, rate))
    bounds.push_back(bound_at(sums));
  return bounds;
}

/// Each is empty if the hypothesis holds, and otherwise says how it fails.
std::string needs_contraction(const SweepPoint& point, double theta);
std::string needs_schedule(const SweepPoint& point, const Schedule& schedule, const char* name);
std::string needs_metric(const SweepPoint& point, Metric metric);

}  // namespace twinsgd
