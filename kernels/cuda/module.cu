// The parts of the module that are compiled only once. They are one unit, since much of the time goes to
// headers.
#include "kernels/cuda/cuda_device.cu"
#include "kernels/cuda/operations.cu"
#include "kernels/cuda/spaces.cu"
#include "kernels/cuda/thrust_calls.cu"
#include "kernels/cuda/tuned_step.cu"
#include "kernels/cuda/wave.cu"
