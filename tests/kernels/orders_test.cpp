// Each order's weights by enumeration, and the uniformity of a reshuffle's permutations.
#include <gtest/gtest.h>

#include <numeric>
#include <set>

#include "kernels/core/sampler.hpp"

namespace twinsgd::test {
namespace {

using Slots = std::vector<u32>;

/// All the order's index streams, which are equally likely.
std::vector<Slots> every_stream(OrderKind order, u32 n, u32 epoch, u32 draws) {
  std::vector<Slots> streams = {{}};
  for (u32 draw = 0; draw < draws; ++draw) {
    std::vector<Slots> longer;
    for (const Slots& stream : streams) {
      for (u32 slot = 0; slot < n; ++slot) {
        const bool unused = std::count(stream.end() - draw % epoch, stream.end(), slot) == 0;
        const bool fixed = !order.is<Reshuffle>() || draw < epoch;
        if (!order.is<WithReplacement>() && (fixed ? slot != draw % epoch : !unused)) continue;
        longer.emplace_back(stream).push_back(slot);
      }
    }
    streams = std::move(longer);
  }
  return streams;
}

/// Any function of the past will do for a twin's value, if it is 0 before a hit.
double value_of_twin(const Slots& stream, u32 made, u32 slot) {
  u64 hash = slot;
  for (u32 draw = 0; draw < made; ++draw) hash = scramble(hash + stream[draw] + 1);
  return std::count(stream.begin(), stream.begin() + made, slot) > 0 ? 1 + double(hash % 1000) : 0;
}

void expect_unbiased(OrderKind order, u32 n, u32 batch, u32 draws) {
  const std::vector<WeightPiece> pieces = {
      {0, 5, 0}, {batch, 1, 5 * batch}, {2 * batch, 9, 6 * batch}, {draws, 0, 9 * draws - 12 * batch}};
  Sampler sampler{};
  sampler.shape = SampleShape::of(n, batch);
  sampler.order = order;
  sampler.twins = 1;
  sampler.weights = {pieces.data(), 3};
  const std::vector<Slots> streams = every_stream(order, n, std::max(sampler.shape.epoch, 1U), draws);
  for (u32 made = batch; made <= draws; made += batch) {
    double plain = 0;
    double weighted = 0;
    for (const Slots& stream : streams) {
      for (u32 slot = 0; slot < n; ++slot) plain += value_of_twin(stream, made, slot) / n;
      for (u32 aimed = 0; aimed < draws; ++aimed) {
        Twin twin{stream[aimed]};
        sampler.plan(twin);
        for (u32 draw = 0; draw < made; ++draw) {
          if (stream[draw] == twin.slot) sampler.record_hit(twin, draw);
        }
        if (twin.mass == 0) continue;
        weighted += double(sampler.hit_mass(aimed)) / double(sampler.weights.total()) *
                    sampler.share(twin, sampler.draws_from(made)) * value_of_twin(stream, made, twin.slot);
      }
    }
    EXPECT_NEAR(weighted / plain, 1, 1e-11)
        << order.name() << ", n = " << n << ", after " << made << " draws";
  }
}

TEST(Orders, HaveUnbiasedWeightsByEnumeration) {
  expect_unbiased(WithReplacement{}, 3, 1, 6);
  expect_unbiased(WithReplacement{}, 2, 3, 9);
  expect_unbiased(SinglePass{}, 9, 2, 8);
  for (const OrderKind order : {OrderKind(Reshuffle{}), OrderKind(ShuffleOnce{})}) {
    expect_unbiased(order, 3, 1, 11);
    expect_unbiased(order, 5, 2, 10);
  }
}

TEST(Reshuffles, TakeEachSlotOnceAnEpoch) {
  for (const u32 n : {1, 2, 16, 17, 100, 1025}) {
    const SampleShape shape = SampleShape::of(n, 1);
    for (u64 epoch = 0; epoch < 5; ++epoch) {
      std::set<u32> slots;
      for (u32 place = 0; place < n; ++place)
        slots.insert(Reshuffle::slot({{{1, 2}, 3}, shape}, epoch * n + place));
      ASSERT_EQ(slots.size(), n);
      ASSERT_EQ(*slots.rbegin(), n - 1);
    }
  }
}

TEST(Reshuffles, GiveEveryPairOfSlotsEquallyOften) {
  for (const u32 n : {5, 16, 17, 26}) {
    const SampleShape shape = SampleShape::of(n, 1);
    // Neighbours in a row and in a column of the network's grid, and the two ends.
    for (const u32 other : {1U, shape.columns, n - 1}) {
      const u64 trials = u64(600) * n * (n - 1);
      std::vector<double> counts(std::size_t(n) * n);
      for (u64 trial = 0; trial < trials; ++trial) {
        const IndexStream stream{{key_of(n, Purpose::kIndex), trial / 8}, shape};
        ++counts[Reshuffle::permuted(stream, 1 + trial % 8, 0) * n +
                 Reshuffle::permuted(stream, 1 + trial % 8, other)];
      }
      double chi_squared = 0;
      for (u32 i = 0; i < n * n; ++i) chi_squared += i / n == i % n ? 0 : std::pow(counts[i] - 600, 2) / 600;
      const double freedom = n * (n - 1) - 1;
      EXPECT_NEAR(chi_squared, freedom, 4.5 * std::sqrt(2 * freedom)) << n << ' ' << other;
    }
  }
}

}  // namespace
}  // namespace twinsgd::test
