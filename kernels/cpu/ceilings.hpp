// Measures what one core can do at best.
#pragma once

#include <chrono>
#include <numeric>

#include "kernels/core/device.hpp"
#include "kernels/cpu/random/draws.hpp"
#include "kernels/cpu/random/variates.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

inline void keep(const void* pointer) { asm volatile("" : : "r"(pointer) : "memory"); }

template <class Real>
struct MultiplyAdds {
  double operator()() const {
    using V = Pack<Real>;
    constexpr int kChains = 12;
    constexpr int kRounds = 1 << 16;
    Real values[kChains * V::kLanes] = {};
    keep(values);
    V sums[kChains];
    for (int i = 0; i < kChains; ++i) sums[i] = V::load(values + i * V::kLanes);
    for (int round = 0; round < kRounds; ++round) {
      TWINSGD_UNROLL
      for (int i = 0; i < kChains; ++i) sums[i] = mul_add(sums[i], V(Real(0.5)), V(Real(1)));
    }
    for (int i = 0; i < kChains; ++i) sums[i].store(values + i * V::kLanes);
    keep(values);
    return double(kRounds) * kChains * V::kLanes;
  }
};

template <bool Normals>
struct RandomNumbers {
  double operator()() const {
    constexpr u32 kCount = 4096;
    constexpr int kRounds = 32;
    const Stream stream{key_of(0, Purpose::kSample), 0};
    const Philox philox(stream.key);
    u32 words[kCount];
    float normals[kCount + kWordGroup];
    for (u32 round = 0; round < kRounds; ++round) {
      const u32 point[2] = {round};
      if constexpr (Normals)
        fill_variates(transform_words<Quadratic, float>, philox, stream, point, 1, {0, kCount / 4}, normals);
      if constexpr (!Normals) fill_draws(philox, stream, round * kCount, kCount, Range::of(1024), words);
      keep(Normals ? static_cast<void*>(normals) : words);
    }
    return kCount * kRounds;
  }
};

struct TableReads {
  Buffer<float> table;

  double operator()() const {
    using V = Pack<float>;
    constexpr int kChains = 8;
    const size_t rounds = std::max<size_t>(1, (1 << 20) / table.size());
    V sums[kChains];
    for (V& sum : sums) sum = V(0.0F);
    for (size_t round = 0; round < rounds; ++round) {
      for (size_t at = 0; at < table.size(); at += kChains * V::kLanes) {
        TWINSGD_UNROLL
        for (int i = 0; i < kChains; ++i) sums[i] = sums[i] + V::load(&table[at + i * V::kLanes]);
      }
    }
    float out[V::kLanes];
    for (const V& sum : sums) {
      sum.store(out);
      keep(out);
    }
    return double(rounds * table.size() * sizeof(float));
  }
};

/// The best rate of many short trials, since anything else on the machine only ever slows one down.
template <class Trial>
double best_rate(const Trial& trial) {
  using Clock = std::chrono::steady_clock;
  double best = 0;
  for (const auto end = Clock::now() + std::chrono::milliseconds(15); Clock::now() < end;) {
    const auto start = Clock::now();
    const double work = trial();
    best = std::max(best, work / std::chrono::duration<double>(Clock::now() - start).count());
  }
  return best;
}

inline Ceilings measure_ceilings(size_t table_bytes) {
  const TableReads reads{Buffer<float>(round_up<size_t>(table_bytes / sizeof(float) + 1, 256), 1.0F)};
  return {best_rate(MultiplyAdds<float>{}), best_rate(MultiplyAdds<double>{}),
          best_rate(RandomNumbers<false>{}), best_rate(RandomNumbers<true>{}), best_rate(reads)};
}

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
