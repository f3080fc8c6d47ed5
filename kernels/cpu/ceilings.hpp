// Measures what one core can do at best.
#pragma once

#include <chrono>

#include "kernels/core/device.hpp"
#include "kernels/cpu/random/draws.hpp"
#include "kernels/cpu/random/variates.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

inline void keep(const void* pointer) { asm volatile("" : : "r"(pointer) : "memory"); }

// Each trial returns how much work it did.

template <class Real>
double multiply_add_trial() {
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

template <bool Normals>
double random_trial() {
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

inline double read_trial(const Buffer<float>& table) {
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

/// The best rate of many short trials, since anything else on the machine only ever slows one down.
template <class Trial, class... Arguments>
double best_rate(Trial trial, const Arguments&... arguments) {
  using Clock = std::chrono::steady_clock;
  double best = 0;
  for (const auto end = Clock::now() + std::chrono::milliseconds(15); Clock::now() < end;) {
    const auto start = Clock::now();
    const double work = trial(arguments...);
    best = std::max(best, work / std::chrono::duration<double>(Clock::now() - start).count());
  }
  return best;
}

inline Ceilings measure_ceilings(size_t table_bytes) {
  const Buffer<float> table(round_up<size_t>(table_bytes / sizeof(float) + 1, 256), 1.0F);
  return {best_rate(multiply_add_trial<float>), best_rate(multiply_add_trial<double>),
          best_rate(random_trial<false>), best_rate(random_trial<true>), best_rate(read_trial, table)};
}

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
