// Measures what a GPU can do at best.
#pragma once

#include <bit>
#include <chrono>

#include "kernels/cuda/queue.cuh"

namespace twinsgd::gpu {
namespace {

constexpr int kChains = 8;

__device__ u32 probe_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <class Real>
__global__ void multiply_add_probe(float* out, u32 rounds) {
  Real sums[kChains];
  TWINSGD_UNROLL
  for (int i = 0; i < kChains; ++i) sums[i] = Real(probe_thread() + i);
  for (u32 round = 0; round < rounds; ++round) {
    TWINSGD_UNROLL
    for (int i = 0; i < 8 * kChains; ++i) sums[i % kChains] = mul_add(sums[i % kChains], Real(0.5), Real(1));
  }
  TWINSGD_UNROLL
  for (int i = 1; i < kChains; ++i) sums[0] += sums[i];
  out[probe_thread()] = float(sums[0]);
}

template <bool Normals>
__global__ void random_probe(float* out, u32 rounds) {
  const Stream stream{key_of(rounds, Purpose::kSample), probe_thread()};
  float sum = 0;
  u32 mixed = 0;
  for (u32 round = 0; round < rounds; ++round) {
    if constexpr (Normals) {
      float z[4];
      four_variates<Quadratic>(stream, round, 0, z);
      sum += (z[0] + z[1]) + (z[2] + z[3]);
    } else {
      const Words words = stream(round, 0);
      mixed ^= words.word[0] ^ words.word[1] ^ words.word[2] ^ words.word[3];
    }
  }
  out[probe_thread()] = sum + float(mixed);
}

/// Blocks start far apart and stride through the table, whose length in quads is mask + 1.
__global__ void read_probe(float* out, u32 rounds, const float* table, u32 mask) {
  float sum = 0;
  u32 at = blockIdx.x * 7919 * kThreads + threadIdx.x;
  for (u32 round = 0; round < rounds; ++round, at += 37 * kThreads) {
    const auto quad = Quad<float>::load(table + 4 * size_t(at & mask));
    sum += (quad.at[0] + quad.at[1]) + (quad.at[2] + quad.at[3]);
  }
  out[probe_thread()] = sum;
}

/// Rounds a second, from the first launch that is long enough to dwarf its own overhead.
template <class Kernel, class... Arguments>
double rounds_per_second(Queue& queue, Kernel kernel, int threads, float* out, Arguments... arguments) {
  for (u32 rounds = 1;; rounds *= 2) {
    const auto start = std::chrono::steady_clock::now();
    queue.launch(kernel, {dim3(threads / kThreads)}, 0, out, rounds, arguments...);
    queue.wait();
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (rounds > 1 && seconds > 0.02) return double(rounds) * threads / seconds;
  }
}

Ceilings measure_ceilings(Queue& queue, int resident_threads, size_t table_bytes) {
  const int threads = round_up(resident_threads, kThreads);
  const DeviceMemory sink(threads * sizeof(float));
  auto* out = sink.as<float>();
  const size_t quads = std::bit_floor(std::clamp<size_t>(table_bytes / 16, kThreads, 1 << 26));
  const DeviceMemory table(quads * 16);
  queue.clear(table.as<void>(), table.bytes());
  return {8 * kChains * rounds_per_second(queue, multiply_add_probe<float>, threads, out),
          8 * kChains * rounds_per_second(queue, multiply_add_probe<double>, threads, out),
          4 * rounds_per_second(queue, random_probe<false>, threads, out),
          4 * rounds_per_second(queue, random_probe<true>, threads, out),
          16 * rounds_per_second(queue, read_probe, threads, out, table.as<float>(), u32(quads - 1))};
}

}  // namespace
}  // namespace twinsgd::gpu
