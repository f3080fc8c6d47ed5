// Tasks that draw a wave's twins and samples. A task gives its number of threads, and one thread's work.
#pragma once

#include "kernels/cuda/job.cuh"

namespace twinsgd::gpu {

struct ChooseTwins {
  template <class Real>
  TWINSGD_HD size_t size(const DeviceJob<Real>& job, const Leg&) const {
    return size_t(job.live) * job.view.sampler.twins;
  }
  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Leg&, size_t item) const {
    const int twins = job.view.sampler.twins;
    job.twins[job.twin_at(0) + item] =
        job.view.sampler.make_twin(job.first + item / twins, int(item % twins));
  }
};

struct PlaceAtStart {
  template <class Real>
  TWINSGD_HD size_t size(const DeviceJob<Real>& job, const Leg&) const {
    return size_t(job.live) * job.base_copies * job.view.d;
  }
  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Leg&, size_t item) const {
    const size_t j = item % job.view.d;
    const size_t at = job.base_at(0) + item / job.view.d * job.stride + j;
    job.w[at] = Real(job.view.start[j]);
    if (job.w_carry != nullptr) job.w_carry[at] = Real(job.view.start[j] - job.w[at]);
  }
};

/// Counts the leg's slots by pool row. Integer atomics give the same total in any order.
struct CountRows {
  template <class Real>
  TWINSGD_HD size_t size(const DeviceJob<Real>& job, const Leg& leg) const {
    return job.live * (leg.end - leg.begin);
  }
  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Leg& leg, size_t item) const {
    const size_t r = item / (leg.end - leg.begin);
    const u32 row = job.view.sampler.row_at(job.first + r, u32(leg.begin + item % (leg.end - leg.begin)));
    atomicAdd(&job.counts[job.row(r) * job.view.sampler.rows.size + row], 1U);
  }
};

template <class Real>
TWINSGD_HD u32 quads_of(const DeviceJob<Real>& job) {
  return ceil_div(job.view.d, 4);
}

template <class Model>
struct SumVariates {
  template <class Real>
  TWINSGD_HD size_t size(const DeviceJob<Real>& job, const Leg& leg) const {
    return leg.begin == leg.end ? 0 : size_t(job.live) * quads_of(job);
  }
  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Leg& leg, size_t item) const {
    const size_t r = item / quads_of(job);
    const u32 quad = item % quads_of(job);
    const Stream stream = job.view.sampler.sample_stream(job.first + r);
    double* at = job.variate_sums + job.row(r) * job.stride + 4 * quad;
    auto sum = Quad<double>::load(at);
    for (u64 slot = leg.begin; slot < leg.end; ++slot) {
      Real variates[4];
      four_variates<Model>(stream, slot, quad, variates);
      TWINSGD_UNROLL
      for (int i = 0; i < 4; ++i) sum.at[i] += variates[i];
    }
    sum.store(at);
  }
};

/// Draws each twin's replacement and original, and finishes the sample's mean.
template <class Model>
struct DrawSpecialPoints {
  template <class Real>
  TWINSGD_HD size_t size(const DeviceJob<Real>& job, const Leg&) const {
    return size_t(job.live) * (2 * job.view.sampler.twins + 1) * quads_of(job);
  }
  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Leg&, size_t item) const {
    const Sampler& sampler = job.view.sampler;
    const u32 quad = item % quads_of(job);
    const int point = int(item / quads_of(job) % (2 * sampler.twins + 1));
    const size_t r = item / quads_of(job) / (2 * sampler.twins + 1);
    Quad<Real> z{};
    if (point < sampler.twins) {
      four_variates<Model>(sampler.replacement_stream(job.first + r), point, quad, z.at);
    } else if (point < 2 * sampler.twins) {
      const u32 slot = job.twins[job.twin_at(r, point - sampler.twins)].slot;
      four_variates<Model>(sampler.sample_stream(job.first + r), slot, quad, z.at);
    } else if (job.variate_sums != nullptr) {
      const double* sums = job.variate_sums + job.row(r) * job.stride + 4 * quad;
      TWINSGD_UNROLL
      for (int i = 0; i < 4; ++i) z.at[i] = Real(sums[i] / sampler.slots.size);
    }
    const size_t at = job.special_at(r) + size_t(point) * job.stride + 4 * quad;
    if (job.white_special != nullptr) return z.store(job.white_special + at);
    TWINSGD_UNROLL
    for (int i = 0; i < 4; ++i) z.at[i] *= job.spread[4 * quad + i];
    z.store(job.special + at);
  }
};

/// Draws the variates of the whole sample, or of the window that starts the leg.
template <class Model>
struct DrawHeldPoints {
  template <class Real>
  TWINSGD_HD size_t size(const DeviceJob<Real>& job, const Leg& leg) const {
    return leg.refill ? size_t(job.live) * job.held_points * quads_of(job) : 0;
  }
  template <class Real>
  __device__ void operator()(const DeviceJob<Real>& job, const Leg& leg, size_t item) const {
    const u32 quad = item % quads_of(job);
    const u32 point = item / quads_of(job) % job.held_points;
    const size_t r = item / quads_of(job) / job.held_points;
    const Sampler& sampler = job.view.sampler;
    const u32 slot =
        job.source == Source::kSample ? point : sampler.slot_at(job.first + r, leg.begin + point);
    Quad<Real> z;
    four_variates<Model>(sampler.sample_stream(job.first + r), slot, quad, z.at);
    z.store(job.white_points + (job.row(r) * job.held_points + point) * job.stride + 4 * quad);
  }
};

}  // namespace twinsgd::gpu
