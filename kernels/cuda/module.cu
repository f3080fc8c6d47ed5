// The parts of the module with few kernels. They compile as one unit, since nearly all the time goes to
// headers.
#include "kernels/cuda/ceilings.cu"
#include "kernels/cuda/cuda_device.cu"
#include "kernels/cuda/spaces.cu"
