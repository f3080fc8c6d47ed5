// Tasks that draw a wave's twins and samples. Variates are the quadratic's, since no other model without a
// pool has a tuned stepper here.
#pragma once

#include "kernels/cuda/task.cuh"

namespace twinsgd::gpu {

/// Instructions to draw four variates.
inline constexpr double kDrawCost = 150;

struct ChooseTwins : Task {
  TWINSGD_HD size_t threads(const auto& job, const Segment&) const { return job.twin_at(job.replicates); }
  double cost(const auto&, const Segment&) const { return 40 * kDrawCost; }

  __device__ void operator()(const auto& job, const Segment&, size_t thread) const {
    const int twins = job.view.sampler.twins;
    job.twins[thread] = job.view.sampler.make_twin(job.first + thread / twins, int(thread % twins));
  }
};

struct PlaceAtStart : Task {
  TWINSGD_HD size_t threads(const auto& job, const Segment&) const {
    return size_t(job.replicates) * job.bundles * job.view.d;
  }
  double cost(const auto&, const Segment&) const { return 100; }

  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Segment&, size_t thread) const {
    const size_t j = thread % job.view.d;
    const size_t at = thread / job.view.d * job.stride + j;
    const Real value = Real(job.view.start[j]);
    TWINSGD_UNROLL
    for (int part = kIterate; part <= kAverage; part += 2) {
      if (job.base_parts[part] != nullptr) job.base_parts[part][at] = value;
      if (job.base_parts[part + 1] != nullptr) job.base_parts[part + 1][at] = Real(job.view.start[j] - value);
    }
  }
};

/// A task over the next kSlots slots of each sample.
struct SampleTask : Task {
  static constexpr u32 kSlots = 16384;

  u32 first_slot;

  TWINSGD_HD u32 slots(const auto& job) const {
    const u32 n = job.drawn_places > 0 ? job.drawn_places : job.view.sampler.shape.slots.size;
    return n > first_slot ? min_of(n - first_slot, kSlots) : 0;
  }
};

/// Counts the slots by pool row. Integer atomics give the same total in any order.
struct CountRows : SampleTask {
  TWINSGD_HD size_t threads(const auto& job, const Segment&) const {
    return job.counts == nullptr ? 0 : size_t(job.replicates) * slots(job);
  }
  double cost(const auto&, const Segment&) const { return 4 * kDrawCost; }

  __device__ void operator()(const auto& job, const Segment&, size_t thread) const {
    const size_t r = thread / slots(job);
    const u32 row = job.view.sampler.row_at(job.first + r, first_slot + u32(thread % slots(job)));
    atomicAdd(&job.counts[r * job.view.sampler.rows.size + row], 1U);
  }
};

/// Enters the slots of the next kSlots draws in each replicate's table. One thread does it all, so that the
/// table is the same on every run.
struct ListDrawnSlots : SampleTask {
  TWINSGD_HD size_t threads(const auto& job, const Segment&) const {
    return job.drawn_places > 2 * first_slot ? job.replicates : 0;
  }
  double cost(const auto& job, const Segment&) const { return kDrawCost * slots(job); }

  __device__ void operator()(const auto& job, const Segment&, size_t r) const {
    u32* table = job.drawn_slots + r * (1 + job.drawn_places) + 1;
    for (u64 k = first_slot; k < min_of<u64>(first_slot + kSlots, job.segments.draws()); ++k) {
      const u32 entry = job.view.sampler.slot_at(job.first + r, k) + 1;
      u32 place = u32(scramble(entry)) & (job.drawn_places - 1);
      while (table[place] != 0 && table[place] != entry) place = (place + 1) & (job.drawn_places - 1);
      table[-1] += table[place] == 0 ? 1 : 0;
      table[place] = entry;
    }
  }
};

struct SumVariates : SampleTask {
  TWINSGD_HD size_t threads(const auto& job, const Segment&) const {
    return job.variate_sums == nullptr || slots(job) == 0 ? 0 : size_t(job.replicates) * job.quads();
  }
  double cost(const auto& job, const Segment&) const { return 3 * kDrawCost * slots(job); }

  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Segment&, size_t thread) const {
    const size_t r = thread / job.quads();
    const u32 quad = thread % job.quads();
    const Stream stream = job.view.sampler.sample_stream(job.first + r);
    double* at = job.variate_sums + r * job.stride + 4 * quad;
    auto sum = Quad<double>::load(at);
    for (u32 slot = first_slot, end = slot + slots(job); slot < end; ++slot) {
      const u32 entry =
          job.drawn_places > 0 ? job.drawn_slots[r * (1 + job.drawn_places) + 1 + slot] : slot + 1;
      if (entry == 0) continue;
      Real variates[4];
      four_variates<Quadratic>(stream, entry - 1, quad, variates);
      TWINSGD_UNROLL
      for (int i = 0; i < 4; ++i) sum.at[i] += variates[i];
    }
    sum.store(at);
  }
};

/// Draws each twin's replacement and original, and finishes the sample's mean.
struct DrawTwinSamples : Task {
  TWINSGD_HD size_t threads(const auto& job, const Segment&) const {
    return size_t(job.replicates) * (2 * job.view.sampler.twins + 1) * job.quads();
  }
  double cost(const auto&, const Segment&) const { return 2 * kDrawCost; }

  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Segment&, size_t thread) const {
    const Sampler& sampler = job.view.sampler;
    const u32 quad = thread % job.quads();
    const int point = int(thread / job.quads() % (2 * sampler.twins + 1));
    const size_t r = thread / job.quads() / (2 * sampler.twins + 1);
    Quad<Real> z{};
    if (point < sampler.twins) {
      four_variates<Quadratic>(sampler.replacement_stream(job.first + r), point, quad, z.at);
    } else if (point < 2 * sampler.twins) {
      const u32 slot = job.twins[job.twin_at(r, point - sampler.twins)].slot;
      four_variates<Quadratic>(sampler.sample_stream(job.first + r), slot, quad, z.at);
    } else if (job.variate_sums != nullptr) {
      const double* sums = job.variate_sums + r * job.stride + 4 * quad;
      // Point n stands for all that are not listed.
      const u32 n = sampler.shape.slots.size;
      const double rest =
          job.drawn_places > 0 ? root(double(n - job.drawn_slots[r * (1 + job.drawn_places)])) : 0;
      if (rest > 0) four_variates<Quadratic>(sampler.sample_stream(job.first + r), n, quad, z.at);
      TWINSGD_UNROLL
      for (int i = 0; i < 4; ++i) z.at[i] = Real((sums[i] + rest * z.at[i]) / n);
    }
    const size_t at = job.twin_samples_at(r) + size_t(point) * job.stride + 4 * quad;
    if (job.white_twin_samples != nullptr) return z.store(job.white_twin_samples + at);
    TWINSGD_UNROLL
    for (int i = 0; i < 4; ++i) z.at[i] *= job.noise_stddev[4 * quad + i];
    z.store(job.twin_samples + at);
  }
};

/// Draws the variates of the whole sample, or of the window that starts the segment.
struct DrawHeldPoints : Task {
  TWINSGD_HD size_t threads(const auto& job, const Segment& segment) const {
    return job.refills(segment) ? size_t(job.replicates) * job.held_points * job.quads() : 0;
  }
  double cost(const auto&, const Segment&) const { return 3 * kDrawCost; }

  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Segment& segment, size_t thread) const {
    const u32 quad = thread % job.quads();
    const u32 point = thread / job.quads() % job.held_points;
    const size_t r = thread / job.quads() / job.held_points;
    const Sampler& sampler = job.view.sampler;
    const u32 slot =
        job.source == Source::kSample ? point : sampler.slot_at(job.first + r, segment.begin + point);
    Quad<Real> z;
    four_variates<Quadratic>(sampler.sample_stream(job.first + r), slot, quad, z.at);
    z.store(job.white_points + (r * job.held_points + point) * job.stride + 4 * quad);
  }
};

}  // namespace twinsgd::gpu
