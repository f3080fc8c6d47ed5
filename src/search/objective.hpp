// How near one instance comes to breaking a claim.
#pragma once

#include <semaphore>

#include "engine/workers.hpp"
#include "theory/claims.hpp"

namespace twinsgd {

struct ClaimName {
  std::string claim, form;

  bool names(const auto& row) const { return row.claim == claim && row.form == form; }
};

struct Trial {
  /// What the search maximises; minus infinity where the claim says nothing that can be measured.
  double score = -HUGE_VAL;
  double ratio = kNoValue;  ///< Value over bound, or the inverse for a lower bound. Above 1 is a violation.
  bool exact = false;
  u64 t = 0;
  Metric metric = kStabilityH;
  double gap = 0;     ///< Between the value and the bound.
  double spread = 0;  ///< The standard deviation of one replicate's gap, if it was simulated.
  double replicate_seconds = 0;
  double seconds = 0;  ///< That the trial took on one core. Both are estimates from its size, never timings.
  /// Why it has no score, in the order in which reasons are worth reporting.
  enum class Failure { kInvalid, kUnmet, kUnmeasurable, kNone } failure = Failure::kNone;
  std::string reason;

  bool found() const { return failure == Failure::kNone && score > -HUGE_VAL; }
  std::pair<Failure, double> merit() const { return {failure, score}; }
};

/// Safe to use from many threads, of which at most `threads` compute at once.
class Objective {
 public:
  Objective(ClaimName claim, const Attachments& attachments, Varying varying, Inputs& inputs, int threads)
      : claim_(std::move(claim)),
        attachments_(attachments),
        varying_(varying),
        inputs_(inputs),
        cores_(threads) {}

  /// With `simulate`, it does so even where there are exact values.
  Trial operator()(const Value& document, SharedDevices& devices, bool simulate = false);

 private:
  const ClaimName claim_;
  const Attachments& attachments_;
  const Varying varying_;
  Inputs& inputs_;
  std::counting_semaphore<> cores_;
};

}  // namespace twinsgd
