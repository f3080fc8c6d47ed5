// Launches the step kernels that a StepperChoice names.
#include "kernels/cuda/steppers/shared_base.cuh"
#include "kernels/cuda/steppers/wide_rows.cuh"
#include "kernels/cuda/wave.cuh"

namespace twinsgd::gpu {
namespace {

template <class Model, class Sum, int Width, int Twins>
using PlainStep = WideRowStep<Model, Sum, Sgd::Step<typename Sum::Real>, true, Width, Twins>;

template <class Model, class Sum, class Real>
void step_plain_pool(const Round<Real>& round, const StepperChoice& choice) {
  if constexpr (std::is_same_v<Sum, PlainSum<float>>) {
    if (choice.kind == StepperChoice::kWholeTwins) return step_whole_twins(round, choice);
    if (choice.width == 16) return round.run(PlainStep<Model, Sum, 16, 1>{{}, choice.lanes()});
  }
  if (choice.bundle == kBundle) return round.run(PlainStep<Model, Sum, 8, kBundle>{{}, choice.lanes()});
  TWINSGD_EXPECT(choice.lanes() > kWarp);
  round.run(PlainStep<Model, Sum, 8, 1>{{}, choice.lanes()});
}

/// Compiles only the groups that choose_shared_base_group() can give this model, summation and rule.
template <class Model, class Sum, class Step, class Real>
void step_in_groups(const Round<Real>& round, const StepperChoice& choice) {
  const auto run = [&]<int Width, int Twins>() {
    round.run(SharedBaseStep<Model, Sum, Step, Width, Twins>{
        {}, u32(choice.lanes()), choice.kind == StepperChoice::kSharedBase});
  };
  if constexpr (kSingle<Real> && (Model::kPool || !Step::kRotationInvariant)) {
    if (choice.bundle == 4) return run.template operator()<16, 4>();
    if (choice.bundle == 8) return run.template operator()<8, 8>();
    if constexpr (!Sum::kCarry) {
      if (choice.bundle == 16) return run.template operator()<16, 16>();
    }
  }
  TWINSGD_EXPECT(choice.bundle == 1);
  if constexpr (std::is_same_v<Sum, PlainSum<float>> && Step::kRotationInvariant) {
    if (choice.width == 16) return run.template operator()<16, 1>();
  }
  run.template operator()<8, 1>();
}

template <class Model, class Sum, class Real>
void step_with_shared_base(const Round<Real>& round, const StepperChoice& choice) {
  choice.rule.visit([&]<class Rule>(Rule) {
    step_in_groups<Model, Sum, typename Rule::template Step<Real>>(round, choice);
  });
}

}  // namespace

template <class Sum>
void step(const Round<typename Sum::Real>& round, const StepperChoice& choice) {
  if (choice.model.is<Quadratic>()) step_with_shared_base<Quadratic, Sum>(round, choice);
  if (choice.kind == StepperChoice::kHitScan) scan_for_hits(round, choice);
  choice.model.visit([&]<class Model>(Model) {
    if constexpr (Model::kPool) {
      if (choice.kind == StepperChoice::kSharedBase) return step_with_shared_base<Model, Sum>(round, choice);
      if (choice.kind != StepperChoice::kWideRows) return step_plain_pool<Model, Sum>(round, choice);
      TWINSGD_EXPECT(choice.lanes() > kWarp);
      choice.rule.visit([&]<class Rule>(Rule) {
        using Step = typename Rule::template Step<typename Sum::Real>;
        round.run(WideRowStep<Model, Sum, Step>{{}, choice.lanes()});
      });
    }
  });
}

template void step<PlainSum<float>>(const Round<float>&, const StepperChoice&);
template void step<CompensatedSum>(const Round<float>&, const StepperChoice&);
template void step<PlainSum<double>>(const Round<double>&, const StepperChoice&);

}  // namespace twinsgd::gpu
