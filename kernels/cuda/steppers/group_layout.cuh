// How the shared-base stepper spreads a base and its twins over a group of neighbouring threads.
//
// Each twin has `lanes` threads, which take its quads in turn so that their loads coalesce. The base is held
// once: each thread has 1/Twins of the coordinates that it has of its twin. With 16 twins of 16 coordinates,
// thread i holds all of twin i and coordinate i of the base.
#pragma once

#include "kernels/cuda/steppers/registers.cuh"

namespace twinsgd::gpu {

template <int Width, int Twins>
struct GroupLayout {
  static constexpr int kWidth = Width, kTwins = Twins, kOfBase = Width / Twins;
  /// Quads of shared memory that a thread needs for publish(). The extra ones spread lanes over the banks.
  static constexpr int kExchangeQuads = Twins == 1 ? 0 : kOfBase + 1;

  u32 lanes;
  u32 lane;  ///< Among the threads of its twin.
  u32 seat;  ///< Which of the group's twins that is.

  __device__ __forceinline__ GroupLayout(u32 lanes_of_twin, size_t thread)
      : lanes(lanes_of_twin), lane(u32(thread) % lanes), seat(u32(thread) / lanes % Twins) {}

  __device__ __forceinline__ u32 threads() const { return Twins * lanes; }
  __device__ __forceinline__ Coordinates<Width> of_twin() const { return {4 * lane, 4 * lanes}; }
  __device__ __forceinline__ Coordinates<kOfBase> of_base() const {
    const u32 j = seat * kOfBase;
    return {4 * (j / 4 * lanes + lane) + j % 4, 4 * lanes};
  }

  // Sums are taken in a fixed tree, so every thread gets the same bits.

  template <int Distance = 1, class Real>
  __device__ __forceinline__ Real twin_total(Real part) const {
    if constexpr (Distance * Twins < kWarp) {
      if (lanes > Distance)
        return twin_total<2 * Distance>(part + __shfl_xor_sync(kWholeWarp, part, Distance));
    }
    return part;
  }

  template <class Real>
  __device__ __forceinline__ Real base_total(Real part) const {
    TWINSGD_UNROLL
    for (int distance = 1; distance < Twins; distance *= 2)
      part += __shfl_xor_sync(kWholeWarp, part, int(distance * lanes));
    return twin_total(part);
  }

  /// Takes a value of at most a quad for each of this thread's coordinates of the base, and returns those for
  /// its twin's. `exchange` is the block's shared memory for this.
  template <class T, class Real>
  __device__ __forceinline__ const T* publish(const T (&own)[kOfBase], Quad<Real>* exchange) const {
    if constexpr (Twins == 1) return own;
    const u32 group_start = threadIdx.x - seat * lanes - lane;
    T* values = reinterpret_cast<T*>(exchange + group_start * kExchangeQuads) + lane * (Width + 1);
    __syncwarp();
    TWINSGD_UNROLL
    for (int j = 0; j < kOfBase; ++j) values[seat * kOfBase + j] = own[j];
    __syncwarp();
    return values;
  }
};

}  // namespace twinsgd::gpu
