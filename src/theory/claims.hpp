// The paper's claims about a simulation, which docs/claims.md states, and the user's conjectures.
#pragma once

#include "problem/sweep_point.hpp"
#include "theory/bound.hpp"
#include "theory/scope.hpp"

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
/// one special run gives none for any other. Each is asked only about points within its Scope.
using Bounds = std::vector<Bound>;
enum class Form { kPrinted, kCorrected };

struct Claim {
  const char* name;
  Metric metric;
  Side side;
  bool has_correction;
  const Scope& scope;
  Bounds (*bounds)(const SweepPoint&, Form);
  std::vector<Metric> also_needs = {};
};

const std::vector<Claim>& all_claims();
/// Lemma 4.4 in the norm P^-1, on which Lemma D.3 rests.
Bounds stability_in_Pinv(const SweepPoint& point, Form form);

Bounds conjectured_bounds(const SweepPoint& point, const Conjecture& conjecture);

struct StepSums {
  double t = 0;
  double total = 0;                  ///< T_t
  double decayed_squares = 0;        ///< The sum over k < t of exp(-rate (T_t - T_k)) eta_k^2.
  double later_decayed_squares = 0;  ///< The same with T_(k+1), which spares each step its own decay.
};

std::vector<StepSums> step_sums(const Schedule& schedule, const std::vector<u64>& checkpoints, double rate);

}  // namespace twinsgd
