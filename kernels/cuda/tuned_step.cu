// Launches the step kernels that do not depend on the summation.
#include "kernels/cuda/steppers/hit_scan.cuh"
#include "kernels/cuda/steppers/whole_twins.cuh"
#include "kernels/cuda/wave.cuh"

namespace twinsgd::gpu {
namespace {

template <class Loss, int... Strides>
void step_at_stride(const Round<float>& round, int stride) {
  ((stride == Strides ? round.run(WholeTwinStep<Loss, Strides>{}) : void()), ...);
}

}  // namespace

void step_whole_twins(const Round<float>& round, const StepperChoice& stepper) {
  with_loss(stepper.model,
            [&]<class Loss>(Loss) { step_at_stride<Loss, 8, 16, 32, 64, 128>(round, stepper.stride); });
}

template <class Real>
void scan_for_hits(const Round<Real>& round, const StepperChoice& stepper) {
  round.run(TabulateSegment{{}, stepper.scans_state ? kScannedParts : 1U});
  if (stepper.scans_state) return round.run(ScanForHits<Real, 8, kScannedParts>{});
  stepper.stride == 8 ? round.run(ScanForHits<Real, 8, 1>{}) : round.run(ScanForHits<Real, 16, 1>{});
}

template void scan_for_hits(const Round<float>&, const StepperChoice&);
template void scan_for_hits(const Round<double>&, const StepperChoice&);

}  // namespace twinsgd::gpu
