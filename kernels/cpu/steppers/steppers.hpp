// The table of CPU steppers. A stepper takes an ensemble through each block of draws.
#pragma once

#include "kernels/cpu/ensemble.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

class Stepper {
 public:
  virtual ~Stepper() = default;
  /// Follows Ensemble::restart(), once the twins' samples are drawn.
  virtual void restart() = 0;
  virtual void advance() = 0;
  /// Brings Ensemble::w and Ensemble::deltas up to date, as the vectors to measure.
  virtual void publish() = 0;
};

template <class Real>
struct StepperEntry {
  bool (*accepts)(const Problem& problem);
  EnsembleShape (*shape)(const Problem& problem, size_t stride, u64 replicates);
  std::unique_ptr<Stepper> (*make)(Ensemble<Real>& ensemble);
};

template <class Real>
StepperEntry<Real> pool_sgd_stepper();
template <class Real>
StepperEntry<Real> quadratic_sgd_stepper();
template <class Real>
StepperEntry<Real> quadratic_linear_stepper();
template <class Real>
StepperEntry<Real> row_stepper();
template <class Real>
StepperEntry<Real> lane_stepper();

/// The first that accepts the problem.
template <class Real>
StepperEntry<Real> stepper_for(const Problem& problem) {
  if constexpr (kNarrow) {
    return pool_sgd_stepper<Real>();
  } else {
    for (const StepperEntry<Real>& entry : {pool_sgd_stepper<Real>(), quadratic_sgd_stepper<Real>(),
                                            quadratic_linear_stepper<Real>(), row_stepper<Real>()}) {
      if (entry.accepts(problem)) return entry;
    }
    return lane_stepper<Real>();
  }
}

/// Tuned<Sum> for the problem's summation.
template <template <class> class Tuned, class Real>
std::unique_ptr<Stepper> make_for_summation(Ensemble<Real>& ensemble) {
  if constexpr (std::is_same_v<Real, float> && !kNarrow) {
    if (ensemble.problem.precision == Precision::kCompensated)
      return std::make_unique<Tuned<CompensatedSum>>(ensemble);
  }
  return std::make_unique<Tuned<PlainSum<Real>>>(ensemble);
}

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
