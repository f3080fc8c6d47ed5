// Launches the step kernels that a Stepper names. Compiled once for each update rule, named by
// TWINSGD_UPDATE.
#include "kernels/cuda/steppers/general.cuh"
#include "kernels/cuda/steppers/hit_scan.cuh"
#include "kernels/cuda/steppers/quick_logistic.cuh"
#include "kernels/cuda/steppers/whole_twins.cuh"
#include "kernels/cuda/wave.cuh"

namespace twinsgd::gpu {
namespace {

template <class Model, class Update>
void scan_for_hits(const Round<typename Update::Real>& round, const Stepper& stepper) {
  using Real = typename Update::Real;
  round.run(GeneralStep<Model, Update, 8, 0>{{}, u32(stepper.lanes())});
  round.run(TabulateLeg<Model>{});
  stepper.stride == 8 ? round.run(ScanForHits<Model, Real, 8>{}) : round.run(ScanForHits<Model, Real, 16>{});
}

template <int... Strides>
void step_whole_twins(const Round<float>& round, int stride) {
  ((stride == Strides ? round.run(WholeTwinStep<QuickLogistic, Strides>{}) : void()), ...);
}

template <class Model, class Update>
void step_model(const Round<typename Update::Real>& round, const Stepper& stepper) {
  const u32 lanes = stepper.lanes();
  if constexpr (Model::kLinear) {
    if (stepper.kind == Stepper::kHitScan) return scan_for_hits<Model, Update>(round, stepper);
  }
  if constexpr (Model::kPool) {
    if constexpr (std::is_same_v<Update, PlainUpdate<float>>) {
      if (stepper.kind == Stepper::kWholeTwins)
        return step_whole_twins<8, 16, 32, 64, 128>(round, stepper.stride);
      if (stepper.width == 16) return round.run(GeneralStep<Model, Update, 16, 1>{{}, lanes});
    }
    if (lanes > kWarp) return round.run(GeneralStep<Model, Update, 8, 1, true>{{}, lanes});
    if (stepper.bundle == kBundle) return round.run(GeneralStep<Model, Update, 8, kBundle>{{}, lanes});
  }
  round.run(GeneralStep<Model, Update, 8, 1>{{}, lanes});
}

}  // namespace

template <class Update>
void step(const Round<typename Update::Real>& round, const Stepper& stepper) {
  with_model(stepper.model, [&]<class Model>(Model) { step_model<Model, Update>(round, stepper); });
}

template void step<TWINSGD_UPDATE>(const Round<TWINSGD_UPDATE::Real>&, const Stepper&);

}  // namespace twinsgd::gpu
