// Launches the step kernels that a StepperChoice names. Compiled once for each summation, named by
// TWINSGD_SUM.
#include "kernels/cuda/steppers/general.cuh"
#include "kernels/cuda/wave.cuh"

namespace twinsgd::gpu {
namespace {

template <class Model, class Sum, int Width, int Twins>
using PlainStep = GeneralStep<Model, Sum, Sgd::Step<typename Sum::Real>, true, Width, Twins>;

template <class Model, class Sum, class Real>
void step_plain_pool(const Round<Real>& round, const StepperChoice& choice) {
  if constexpr (std::is_same_v<Sum, PlainSum<float>>) {
    if (choice.kind == StepperChoice::kWholeTwins) return step_whole_twins(round, choice);
    if (choice.width == 16) return round.run(PlainStep<Model, Sum, 16, 1>{{}, choice});
  }
  if (choice.bundle == kBundle) return round.run(PlainStep<Model, Sum, 8, kBundle>{{}, choice});
  round.run(PlainStep<Model, Sum, 8, 1>{{}, choice});
}

}  // namespace

template <class Sum>
void step(const Round<typename Sum::Real>& round, const StepperChoice& choice) {
  if (choice.kind == StepperChoice::kHitScan) {
    round.run(PlainStep<Quadratic, Sum, 8, 0>{{}, choice});
    return scan_for_hits(round, choice);
  }
  choice.model.visit([&]<class Model>(Model) {
    if constexpr (Model::kPool) {
      if (choice.kind != StepperChoice::kGeneral) return step_plain_pool<Model, Sum>(round, choice);
    }
    choice.rule.visit([&]<class Rule>(Rule) {
      round.run(GeneralStep<Model, Sum, typename Rule::template Step<typename Sum::Real>>{{}, choice});
    });
  });
}

template void step<TWINSGD_SUM>(const Round<TWINSGD_SUM::Real>&, const StepperChoice&);

}  // namespace twinsgd::gpu
