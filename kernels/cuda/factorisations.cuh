// Kernels that factorise many small matrices, with a block of threads to each.
//
// The batched calls of cuBLAS and cuSOLVER may pick their method by the number of matrices, and a replicate's
// bits must not depend on its wave.
#pragma once

#include "kernels/core/batched.hpp"
#include "kernels/cuda/runtime.cuh"

namespace twinsgd::gpu {

inline __device__ batched::Index run_of_block(const batched::Shape& shape, size_t first) {
  const auto run = u32(first + blockIdx.x);
  return {{run / shape[batched::kRuns], run % shape[batched::kRuns], 0, 0}};
}

/// By sweeps, as on the CPU. Shared memory holds a row.
static __global__ void __launch_bounds__(kThreads) invert_kernel(const batched::Invert invert, size_t first) {
  const batched::Index run = run_of_block(invert.shape, first);
  const u32 size = invert.shape[batched::kRows];
  double* const matrix = &invert.matrix[run];
  double* const pivots = shared_memory<double>();
  double sign = -1;
  for (u32 k = 0; k < size; ++k) {
    for (u32 j = threadIdx.x; j < size; j += blockDim.x) pivots[j] = matrix[k * size + j];
    __syncthreads();
    if (!(pivots[k] > (&invert.least_pivots[run])[k])) sign = same_bits<double>(u64(0x7FF8) << 48);
    const double scale = -1 / pivots[k];
    for (u32 at = threadIdx.x; at < size * size; at += blockDim.x) {
      const u32 i = at / size, j = at % size;
      const double entry = mul_add((i == k ? -1 : pivots[i]) * scale, j == k ? -1 : pivots[j],
                                   i == k || j == k ? 0 : matrix[at]);
      matrix[at] = k + 1 < size ? entry : sign * entry;
    }
    __syncthreads();
  }
}

/// Turns two rows of the matrix until they are orthogonal, and those of `vectors` with them. False if they
/// were.
inline __device__ bool rotate_rows(double* matrix, double* vectors, u32 size, u32 a, u32 b,
                                   double negligible) {
  double first = 0, second = 0, cross = 0;
  for (u32 j = 0; j < size; ++j) {
    const double x = matrix[a * size + j], y = matrix[b * size + j];
    first = mul_add(x, x, first);
    second = mul_add(y, y, second);
    cross = mul_add(x, y, cross);
  }
  if (!(abs_of(cross) > 2e-16 * size * root(first) * root(second)) || max_of(first, second) <= negligible)
    return false;
  const double ratio = (second - first) / (2 * cross);
  const double tangent = (ratio < 0 ? -1 : 1) / (abs_of(ratio) + root(1 + ratio * ratio));
  const double cosine = 1 / root(1 + tangent * tangent);
  for (u32 j = 0; j < 2 * size; ++j) {
    double* column = j < size ? matrix + j : vectors + (j - size);
    const double x = column[a * size], y = column[b * size];
    column[a * size] = cosine * (x - tangent * y);
    column[b * size] = cosine * (y + tangent * x);
  }
  return true;
}

/// Hestenes's one-sided form of Jacobi's method, with the rows paired as in a round-robin tournament. Shared
/// memory holds a number for each thread.
static __global__ void __launch_bounds__(kThreads)
    diagonalise_kernel(const batched::Diagonalise each, size_t first) {
  constexpr int kMostSweeps = 60;
  const batched::Index run = run_of_block(each.shape, first);
  const u32 size = each.shape[batched::kRows];
  const u32 rounds = (size - 1) | 1;
  double* const matrix = &each.matrix[run];
  double* const vectors = &each.vectors[run];
  u32* const turned = shared_memory<u32>();
  double trace = 0;
  for (u32 j = 0; j < size; ++j) trace += matrix[j * (size + 1)];
  for (u32 at = threadIdx.x; at < size * size; at += blockDim.x) vectors[at] = at % (size + 1) == 0 ? 1 : 0;
  u32 turns = 1;
  for (int sweep = 0; turns > 0 && sweep < kMostSweeps; ++sweep) {
    turns = 0;
    for (u32 round = 0; round < rounds; ++round) {
      __syncthreads();
      for (u32 pair = threadIdx.x; 2 * pair < rounds; pair += blockDim.x) {
        const u32 other = pair == 0 ? rounds : (round + rounds - pair) % rounds;
        if (other < size &&
            rotate_rows(matrix, vectors, size, (round + pair) % rounds, other, 1e-32 * trace * trace))
          ++turns;
      }
    }
    turned[threadIdx.x] = turns;
    __syncthreads();
    turns = 0;
    for (u32 thread = 0; thread < blockDim.x; ++thread) turns += turned[thread];
  }
  for (u32 i = threadIdx.x; i < size; i += blockDim.x) {
    double value = turns == 0 ? 0 : same_bits<double>(u64(0x7FF8) << 48);
    for (u32 j = 0; j < size; ++j) value = mul_add(matrix[i * size + j], vectors[i * size + j], value);
    (&each.values[run])[i] = value;
  }
}

}  // namespace twinsgd::gpu
