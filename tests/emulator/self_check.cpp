// The emulator catches the faults that it is there to catch.
#include <gtest/gtest.h>

#include "kernels/cuda/arena.cuh"

namespace twinsgd::gpu {
namespace {

void pass_across_warps(float* out, bool barrier) {
  auto* shared = shared_memory<float>();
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
  const DeviceMemory out(30 * sizeof(float));
  launch(pass_across_warps, {dim3(30), 64, sizeof(float)}, nullptr, out.as<float>(), barrier);
  cudaDeviceSynchronize();
  return int(std::count(out.as<float>(), out.as<float>() + 30, 7.0F));
}

void run_block(void (*kernel)(float*), int threads, float* out) {
  launch(kernel, {dim3(1), threads}, nullptr, out);
  cudaDeviceSynchronize();
}

TEST(Emulator, ShowsAMissingBarrier) {
  EXPECT_EQ(sevens_passed(true), 30);
  EXPECT_LT(sevens_passed(false), 30);
}

TEST(Emulator, StopsAtMisusedBarriersMasksAndPointers) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const DeviceMemory out(32 * sizeof(float));
  std::vector<float> host(64);
  EXPECT_DEATH(run_block(return_before_barrier, 32, out.as<float>()), "deadlock");
  EXPECT_DEATH(run_block(shuffle_outside_mask, 32, out.as<float>()), "outside its mask");
  EXPECT_DEATH(run_block(write_by_thread, 32, host.data()), "not device memory");
  EXPECT_DEATH(run_block(write_by_thread, 33, out.as<float>()), "AddressSanitizer");
  EXPECT_THROW(run_block(write_by_thread, 2048, out.as<float>()), RuntimeError);
}

TEST(Emulator, SeesAnOverrunFromOneArrayOfAnArenaIntoTheNext) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  Queue queue({1, 1});
  Arena arena;
  arena.begin_sizing();
  arena.take<float>(1024);
  arena.reserve();
  auto* first = arena.take<float>(64);
  arena.take<float>(64);
  arena.commit(queue);
  run_block(write_by_thread, 64, first);
  EXPECT_DEATH(run_block(write_by_thread, 65, first), "AddressSanitizer");
}

}  // namespace
}  // namespace twinsgd::gpu
