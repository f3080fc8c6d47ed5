// The tuned stepper for the quadratic's twins under any linear rule, which never steps them.
//
// One task tabulates a segment's response, as in kernels/core/segment_response.hpp. In the other, each thread
// looks through the index stream for its own twin's slot, and adds up the gains of its hits.
#pragma once

#include "kernels/core/segment_response.hpp"
#include "kernels/cuda/steppers/draws.cuh"
#include "kernels/cuda/task.cuh"
#include "kernels/cuda/warp_team.cuh"

namespace twinsgd::gpu {

/// A thread for each coordinate of each part of the state, then one for each draw's mass.
struct TabulateSegment : Task {
  static constexpr bool kInDouble = true;

  u32 parts;

  TWINSGD_HD size_t threads(const auto& job, const Segment& segment) const {
    return job.hit_gains == nullptr || segment.length() == 0 ? 0 : parts * job.view.d + segment.length();
  }
  double cost(const auto& job, const Segment& segment) const {
    return 40.0 * std::min<u32>(parts * job.view.d, segment.length());
  }

  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Segment& segment, size_t thread) const {
    const u32 d = job.view.d;
    if (thread >= parts * d) {
      job.hit_masses[thread - parts * d] = job.view.sampler.hit_mass(segment.begin + thread - parts * d);
      return;
    }
    const u32 part = u32(thread) / d;
    const u32 j = u32(thread) % d;
    const Method method = job.view.method;
    const StepSizes sizes = job.view.step_sizes;
    const size_t stride = job.stride, pitch = parts * stride;
    Real* gains = job.hit_gains + part * stride + j;
    double kept[kResponseParts];
    respond(method, sizes, segment.begin, segment.end, job.view.curvature[j], part, kept,
            [=](u32 i, double gain) { gains[i * pitch] = Real(gain); });
    double* retention = job.retention + part * pitch + j;
    retention[0] = kept[0];
    if (parts == 1) return;
    retention[stride] = kept[1];
    retention[2 * stride] = kept[2];
  }
};

/// A thread holds Width coordinates of one twin.
template <class Real, int Width, int Parts>
struct ScanForHits : Task {
  size_t shared_bytes() const { return kThreads * sizeof(Quad<u32>); }

  static TWINSGD_HD u32 slices(const DeviceJob<Real>& job) { return ceil_div<u32>(job.view.d, Width); }

  /// Padded to a power of two or to whole warps, since the threads that share draws lie in one warp.
  static TWINSGD_HD u32 threads_per_replicate(const DeviceJob<Real>& job) {
    const u32 needed = job.view.sampler.twins * slices(job);
    return round_up(needed, WarpTeam::for_items(needed, 1).width);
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
    Quad<Real> gains[Width / 4][Parts];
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
    const u32 batch = job.view.method.batch;
    const u32 place = u32(segment.begin % batch);
    const int length = int(segment.length());
    Hits hits{};
    // Draws count from the segment's first. The quads at either end may reach beyond the segment.
    for (int first = -int(segment.begin % 4); first < length; first += 4 * int(sharers)) {
      const Quad<u32> drawn = four_slots(job.view.sampler, replicate, segment.begin + first + 4 * rank);
      __syncwarp();
      draws[rank] = drawn;
      __syncwarp();
      for (u32 q = 0; q < sharers; ++q) {
        const Quad<u32> slots = draws[q];
        if (!includes_slot(slots, slot)) continue;
        TWINSGD_UNROLL
        for (int i = 0; i < 4; ++i) {
          const u32 k = u32(first + 4 * int(q) + i);
          if (slots.at[i] != slot || k >= u32(length)) continue;
          add_hit(hits, k, gains + size_t((place + k) / batch) * Parts * stride, stride, masses[k]);
        }
      }
    }
    return hits;
  }

  static __device__ __forceinline__ void add_hit(Hits& hits, u32 k, const Real* gains, u32 stride, u64 mass) {
    hits.last = k;
    hits.mass += mass;
    TWINSGD_UNROLL
    for (int at = 0; at < Parts * Width / 4; ++at) {
      const auto quad = Quad<Real>::load(gains + at % Parts * stride + at / Parts * 4);
      TWINSGD_UNROLL
      for (int i = 0; i < 4; ++i) hits.gains[at / Parts][at % Parts].at[i] += quad.at[i];
    }
  }

  static __device__ __forceinline__ void move(const DeviceJob<Real>& job, size_t r, u32 t, u32 j,
                                              const Quad<Real> (&gains)[Parts]) {
    const Twin& twin = job.twins[job.twin_at(r, t)];
    const auto z = Quad<Real>::load(job.twin_points(r) + size_t(twin.original) * job.stride + j);
    const auto other = Quad<Real>::load(job.twin_points(r) + size_t(twin.replacement) * job.stride + j);
    const size_t at = job.twin_at(r, t) * job.stride + j;
    Real* const arrays[] = {job.twin_parts[kIterate], job.twin_parts[kRuleState], job.twin_parts[kAverage]};
    Quad<Real> before[Parts] = {};
    TWINSGD_UNROLL
    for (int part = 0; part < Parts; ++part) {
      if (arrays[part] != nullptr) before[part] = Quad<Real>::load(arrays[part] + at);
    }
    TWINSGD_UNROLL
    for (int part = 0; part < Parts; ++part) {
      if (arrays[part] == nullptr) continue;
      // In f64, since f32 would round a retention near 1 the same way in every segment. An unstable
      // coordinate's factors can overflow, and must leave a zero as it is.
      Quad<double> kept{};
      TWINSGD_UNROLL
      for (int from = 0; from < Parts; ++from) {
        const auto retention =
            Quad<double>::load(job.retention + size_t(part * Parts + from) * job.stride + j);
        TWINSGD_UNROLL
        for (int i = 0; i < 4; ++i) {
          if (before[from].at[i] != 0) kept.at[i] += retention.at[i] * before[from].at[i];
        }
      }
      Quad<Real> after;
      TWINSGD_UNROLL
      for (int i = 0; i < 4; ++i) {
        after.at[i] = Real(kept.at[i]);
        if (other.at[i] != z.at[i]) after.at[i] += gains[part].at[i] * (other.at[i] - z.at[i]);
      }
      after.store(arrays[part] + at);
    }
  }
};

}  // namespace twinsgd::gpu
