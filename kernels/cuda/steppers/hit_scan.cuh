// The tuned stepper for the quadratic's twins under plain SGD, which never steps them.
//
// Between hits a twin's delta only shrinks, by factors that all replicates share. So over a segment
//   delta <- retention * delta + (the sum of hit_gains[k] over its hits k) * (replacement - original),
// where hit_gains[k] is eta_k times the retention of the segment's later updates. One task tabulates both,
// for any schedule. In the other, each thread looks through the index stream for its own twin's slot.
#pragma once

#include "kernels/cuda/steppers/draws.cuh"
#include "kernels/cuda/task.cuh"

namespace twinsgd::gpu {

/// A thread for each coordinate, then one for each update's mass.
struct TabulateSegment : Task {
  static constexpr bool kInDouble = true;

  template <class Real>
  TWINSGD_HD size_t threads(const DeviceJob<Real>& job, const Segment& segment) const {
    return job.hit_gains == nullptr || segment.length() == 0 ? 0 : job.view.d + segment.length();
  }
  double cost(const auto& job, const Segment& segment) const {
    return 20.0 * std::min<u32>(job.view.d, segment.length());
  }

  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Segment& segment, size_t thread) const {
    if (thread >= size_t(job.view.d)) {
      job.hit_masses[thread - job.view.d] = job.view.sampler.hit_mass(segment.begin + thread - job.view.d);
      return;
    }
    const StepSizes sizes = job.view.step_sizes;
    const double curvature = job.view.curvature[thread];
    const size_t stride = job.stride;
    Real* gains = job.hit_gains + thread;
    double kept = 1;
    for (u32 i = segment.length(); i-- > 0;) {
      const double eta = sizes.at(segment.begin + i);
      gains[i * stride] = Real(eta * kept);
      kept = neg_mul_add(eta * curvature, kept, kept);
    }
    job.retention[thread] = kept;
  }
};

/// A thread holds Width coordinates of one twin.
template <class Real, int Width>
struct ScanForHits : Task {
  size_t shared_bytes() const { return kThreads * sizeof(Quad<u32>); }

  static TWINSGD_HD u32 slices(const DeviceJob<Real>& job) { return ceil_div<u32>(job.view.d, Width); }

  /// Padded to a power of two or to whole warps, since the threads that share draws lie in one warp.
  static TWINSGD_HD u32 threads_per_replicate(const DeviceJob<Real>& job) {
    const u32 needed = job.view.sampler.twins * slices(job);
    u32 multiple = 1;
    while (multiple < min_of<u32>(needed, kWarp)) multiple *= 2;
    return round_up(needed, multiple);
  }
  TWINSGD_HD size_t threads(const DeviceJob<Real>& job, const Segment& segment) const {
    return segment.length() == 0
               ? 0
               : round_up<size_t>(size_t(job.replicates) * threads_per_replicate(job), kWarp);
  }
  double cost(const DeviceJob<Real>& job, const Segment& segment) const {
    // A warp takes the path of a hit if any of its threads does.
    const double hits = std::min(1.0, double(kWarp) / job.view.sampler.shape.slots.size);
    return 400 + segment.length() * (4 + 40.0 / std::min<u32>(threads_per_replicate(job), kWarp) + 40 * hits);
  }

  __device__ void operator()(const DeviceJob<Real>& job, const Segment& segment, size_t thread) const {
    const u32 each = threads_per_replicate(job);
    const size_t r = thread / each;
    const u32 t = u32(thread % each) / slices(job);
    const u32 coordinate = u32(thread % each) % slices(job) * Width;
    // A spare thread draws for the others, and follows twin 0 without storing it.
    const bool spare = r >= job.replicates || t >= u32(job.view.sampler.twins);
    Twin& twin = job.twins[spare ? 0 : job.twin_at(r, t)];
    const Hits hits = scan(job, segment, job.first + r, min_of<u32>(each, kWarp), twin.slot, coordinate);
    if (spare) return;
    if (coordinate == 0 && hits.mass > 0) {
      twin.mass += hits.mass;
      twin.last_hit = segment.begin + hits.last;
    }
    TWINSGD_UNROLL
    for (int q = 0; q < Width / 4; ++q) move(job, r, t, coordinate + 4 * q, hits.gains[q]);
  }

 private:
  struct Hits {
    Quad<Real> gains[Width / 4];
    u64 mass;
    u32 last;
  };

  static __device__ __forceinline__ Hits scan(const DeviceJob<Real>& job, const Segment& segment,
                                              u64 replicate, u32 sharers, u32 slot, u32 coordinate) {
    const u32 rank = threadIdx.x % sharers;
    Quad<u32>* draws = shared_memory<Quad<u32>>() + (threadIdx.x - rank);
    const Real* gains = job.hit_gains + coordinate;
    const u64* masses = job.hit_masses;
    const u32 stride = job.stride;
    const int length = int(segment.length());
    Hits hits{};
    // Updates count from the segment's first. The quads at either end may reach beyond the segment.
    for (int first = -int(segment.begin % 4); first < length; first += 4 * int(sharers)) {
      const Quad<u32> drawn = four_slots(job.view.sampler, replicate, segment.begin + first + 4 * rank);
      __syncwarp();
      draws[rank] = drawn;
      __syncwarp();
      for (u32 q = 0; q < sharers; ++q) {
        const Quad<u32> slots = draws[q];
        if (!((slots.at[0] == slot) | (slots.at[1] == slot) | (slots.at[2] == slot) | (slots.at[3] == slot)))
          continue;
        TWINSGD_UNROLL
        for (int i = 0; i < 4; ++i) {
          const u32 k = u32(first + 4 * int(q) + i);
          if (slots.at[i] == slot && k < u32(length)) add_hit(hits, k, gains + k * stride, masses[k]);
        }
      }
    }
    return hits;
  }

  static __device__ __forceinline__ void add_hit(Hits& hits, u32 k, const Real* gains, u64 mass) {
    hits.last = k;
    hits.mass += mass;
    TWINSGD_UNROLL
    for (int q = 0; q < Width / 4; ++q) {
      const auto quad = Quad<Real>::load(gains + 4 * q);
      TWINSGD_UNROLL
      for (int i = 0; i < 4; ++i) hits.gains[q].at[i] += quad.at[i];
    }
  }

  static __device__ __forceinline__ void move(const DeviceJob<Real>& job, size_t r, u32 t, u32 j,
                                              const Quad<Real>& gains) {
    const Twin& twin = job.twins[job.twin_at(r, t)];
    const auto z = Quad<Real>::load(job.twin_points(r) + size_t(twin.original) * job.stride + j);
    const auto other = Quad<Real>::load(job.twin_points(r) + size_t(twin.replacement) * job.stride + j);
    const auto retention = Quad<double>::load(job.retention + j);
    Real* at = job.deltas + job.twin_at(r, t) * job.stride + j;
    auto delta = Quad<Real>::load(at);
    TWINSGD_UNROLL
    for (int i = 0; i < 4; ++i) {
      // In f64, since f32 would round a retention near 1 the same way in every segment. An unstable
      // coordinate's factors can overflow, and must leave a zero as it is.
      if (delta.at[i] != 0) delta.at[i] = Real(retention.at[i] * delta.at[i]);
      if (other.at[i] != z.at[i]) delta.at[i] += gains.at[i] * (other.at[i] - z.at[i]);
    }
    delta.store(at);
  }
};

}  // namespace twinsgd::gpu
