// The emulator catches the faults that it is there to catch.
#include <gtest/gtest.h>

#include "kernels/cuda/arena.cuh"
#include "kernels/cuda/blas.cuh"

namespace twinsgd::gpu {
namespace {

void pass_across_warps(float* out, bool barrier) {
  auto* shared = reinterpret_cast<float*>(shared_memory());
  if (threadIdx.x == 0) shared[0] = 7;
  if (barrier) __syncthreads();
  if (threadIdx.x == 40) out[blockIdx.x] = shared[0];
}

void return_before_barrier(float*) {
  if (threadIdx.x != 3) __syncthreads();
}

void shuffle_outside_mask(float* out) {
  if (threadIdx.x < 16) *out = __shfl_xor_sync(0xFFFF, 1.0F, 16);
}

void write_by_thread(float* out) { out[threadIdx.x] = 1; }

int sevens_passed(bool barrier) {
  const Allocation out(30 * sizeof(float));
  launch(pass_across_warps, dim3(30), 64, sizeof(float), out.as<float>(), barrier);
  return int(std::count(out.as<float>(), out.as<float>() + 30, 7.0F));
}

TEST(Emulator, ShowsAMissingBarrier) {
  EXPECT_EQ(sevens_passed(true), 30);
  EXPECT_LT(sevens_passed(false), 30);
}

TEST(Emulator, StopsAtMisusedBarriersMasksAndPointers) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const Allocation out(32 * sizeof(float));
  std::vector<float> host(64);
  EXPECT_DEATH(launch(return_before_barrier, dim3(1), 32, 0, out.as<float>()), "deadlock");
  EXPECT_DEATH(launch(shuffle_outside_mask, dim3(1), 32, 0, out.as<float>()), "outside its mask");
  EXPECT_DEATH(launch(write_by_thread, dim3(1), 32, 0, host.data()), "not device memory");
  EXPECT_DEATH(launch(write_by_thread, dim3(1), 33, 0, out.as<float>()), "AddressSanitizer");
  EXPECT_DEATH(Blas().multiply(host.data(), out.as<float>(), false, out.as<float>(), 2, 2, 2),
               "cuBLAS operand");
  EXPECT_THROW(launch(write_by_thread, dim3(1), 2048, 0, out.as<float>()), RuntimeError);
}

TEST(Emulator, SeesAnOverrunFromOneArrayOfAnArenaIntoTheNext) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  Arena arena;
  arena.begin_sizing();
  arena.take<float>(1024);
  arena.reserve();
  auto* first = arena.take<float>(64);
  arena.take<float>(64);
  arena.commit();
  EXPECT_DEATH(launch(write_by_thread, dim3(1), 65, 0, first), "AddressSanitizer");
}

}  // namespace
}  // namespace twinsgd::gpu
