// The index stream, the sample, and which slot each twin replaces and with what weight.
// docs/methods.md proves that the weights are unbiased.
#pragma once

#include <memory>
#include <vector>

#include "kernels/core/orders/orders.hpp"

namespace twinsgd {

/// How often one replicate's sample holds each row of the pool.
struct RowCounts {
  const u32* table;  ///< Null for a split of a large pool, whose counts are worked out as they are needed.
  u64 replicate;
};

/// The slots that estimates of P draw. Few may be, of a large sample, so some twins are aimed at them. Their
/// stream is independent of all else, so the weights can take the whole of it as given.
struct EstimateDraws {
  Key key;
  u64 first;  ///< The place in the stream of the first that twins are aimed at.
  u32 count, each_round, stride;
  u64 weight;  ///< Of each.

  TWINSGD_HD u32 slot(u64 replicate, u32 i, Range slots) const {
    return draw({key, replicate}, first + u64(i / each_round) * stride + i % each_round, slots);
  }
};

struct Sampler {
  static constexpr u32 kCandidates = 8;
  /// A split permutes the pool as a reshuffle would in this epoch. The first n places are its sample.
  static constexpr u64 kSplitEpoch = 1;

  Key index_key, sample_key, replacement_key, aim_key, choice_key;
  SampleShape shape;
  Range rows;  ///< The pool's size, or 0.
  OrderKind order;
  int twins;
  ImportanceWeights weights;
  const u64* influence;  ///< Running totals of the rows' scores, from 0; null for no tilt.
  bool split;
  SampleShape pool_shape;  ///< For a split.
  u32 test_file_rows;      ///< See SampleDesign.
  u64 unaimed;             ///< The weight that each slot has, whether or not it is drawn.
  bool removes;            ///< See SampleDesign.
  EstimateDraws estimates;

  TWINSGD_HD IndexStream index_stream(u64 replicate) const { return {{index_key, replicate}, shape}; }
  TWINSGD_HD Stream sample_stream(u64 replicate) const { return {sample_key, replicate}; }
  TWINSGD_HD Stream replacement_stream(u64 replicate) const { return {replacement_key, replicate}; }

  TWINSGD_HD u32 slot_at(u64 replicate, u64 at) const {
    return order.visit([&]<class Order>(Order) { return Order::slot(index_stream(replicate), at); });
  }
  TWINSGD_HD IndexStream pool_order(u64 replicate) const { return {sample_stream(replicate), pool_shape}; }
  /// In a split, the slots from n on are the held-out rows.
  TWINSGD_HD u32 row_at(u64 replicate, u32 slot) const {
    if (split) return Reshuffle::permuted(pool_order(replicate), kSplitEpoch, slot);
    return draw(sample_stream(replicate), slot, rows);
  }
  TWINSGD_HD u32 times_held(const RowCounts& counts, u32 row) const {
    if (counts.table != nullptr) return counts.table[row];
    return Reshuffle::place_of(pool_order(counts.replicate), kSplitEpoch, row) < shape.slots.size ? 1 : 0;
  }
  /// The rows on which a model is tested.
  TWINSGD_HD u32 test_rows() const { return split ? rows.size - shape.slots.size : rows.size; }

  TWINSGD_HD bool weighted() const { return weights.pieces != nullptr; }
  TWINSGD_HD u64 hit_mass(u64 at) const { return weighted() ? weights.piece_of(at).weight : 1; }
  TWINSGD_HD void record_hit(Twin& twin, u64 at) const {
    twin.mass += hit_mass(at);
    twin.last_hit = at;
  }

  TWINSGD_HD DrawsToCome draws_from(u64 first) const {
    return {weights, first, weighted() ? weights.from(first) : 0};
  }

  TWINSGD_HD u64 total_weight() const {
    return weights.total() + unaimed * shape.slots.size + estimates.weight * estimates.count;
  }

  /// The twin's share of its replicate's value: factor / (n m + U + epsilon) / twins.
  TWINSGD_HD double share(const Twin& twin, const DrawsToCome& later) const {
    if (!weighted()) return 1.0 / twins;
    const double to_come =
        order.visit([&]<class Order>(Order) { return Order::mass_to_come(shape, twin, later); });
    return twin.factor * double(total_weight()) /
           ((double(shape.slots.size) * double(twin.mass + unaimed + twin.estimate_mass) + to_come) * twins);
  }

  /// The slots of `Count` draws from twin j's stratum. Over all j, each unit of weight is equally likely.
  template <int Count>
  TWINSGD_HD void aim(u64 replicate, int j, u64 (&out)[Count]) const {
    u64 units[Count];
    draw_each_wide({aim_key, replicate}, j, total_weight(), units);
    // In two parts, since j times the total can pass 64 bits.
    const u64 each = total_weight() / twins, rest = total_weight() - each * twins;
    TWINSGD_KEEP_LOOP
    for (int i = 0; i < Count; ++i) {
      units[i] = j * each + (j * rest + units[i]) / twins;
      out[i] = weights.draw_at(min_of(units[i], weights.total() - 1));
    }
    // The usual order's draws are made together, so that they can be vectorised.
    if (order.is<WithReplacement>()) {
      draw_each(index_stream(replicate).random, out, shape.slots);
    } else {
      TWINSGD_KEEP_LOOP
      for (u64& value : out) value = slot_at(replicate, value);
    }
    TWINSGD_NO_UNROLL
    for (int i = 0; unaimed > 0 && i < Count; ++i) {
      if (units[i] < weights.total()) continue;
      const u64 unit = units[i] - weights.total(), uniform = unaimed * shape.slots.size;
      out[i] = unit < uniform
                   ? unit / unaimed
                   : estimates.slot(replicate, u32((unit - uniform) / estimates.weight), shape.slots);
    }
  }

  /// Keeps one of several candidate slots, and draws its replacement, in proportion to influence.
  TWINSGD_HD Twin tilted_twin(u64 replicate, int j) const {
    const u64 total = influence[rows.size];
    const u64 typical = total / rows.size;
    u64 slot[kCandidates];
    u64 row[kCandidates];
    u64 running[kCandidates + 1] = {0};
    aim(replicate, j, slot);
    for (u32 c = 0; c < kCandidates; ++c) row[c] = slot[c];
    if (split) {
      TWINSGD_KEEP_LOOP
      for (u64& value : row) value = row_at(replicate, u32(value));
    } else {
      draw_each(sample_stream(replicate), row, rows);
    }
    for (u32 c = 0; c < kCandidates; ++c) running[c + 1] = running[c] + score(row[c]) + typical;
    const u64 ticket = draw_wide({choice_key, replicate}, j, 0, running[kCandidates]);
    const u32 kept = last_at_most(kCandidates, ticket, [&](u32 c) { return running[c]; });
    const u64 own = score(row[kept]);
    const double slot_factor = double(running[kCandidates]) / double(kCandidates * (own + typical));
    if (removes) return {u32(slot[kept]), u32(row[kept]), 0, slot_factor};
    if (split) return with_held_out_row({u32(slot[kept]), u32(row[kept]), 0, slot_factor}, replicate, j);

    const u64 flat = own * rows.size;
    const u64 v = draw_wide(replacement_stream(replicate), j, 0, flat + total);
    const u32 other =
        v < flat ? u32(v / own) : last_at_most(rows.size, v - flat, [this](u32 i) { return influence[i]; });
    const double factor =
        slot_factor * double(flat + total) / (double(rows.size) * double(own + score(other)));
    return {u32(slot[kept]), u32(row[kept]), other, factor};
  }

  TWINSGD_HD u32 held_out_row(u64 replicate, int j, u32 candidate) const {
    const auto place = u32(draw_wide(replacement_stream(replicate), j, candidate,
                                     test_file_rows > 0 ? test_file_rows : test_rows()));
    return test_file_rows > 0 ? rows.size + place : row_at(replicate, shape.slots.size + place);
  }

  /// The held-out rows have no table of scores, so one of several is kept, as for the slot.
  TWINSGD_HD Twin with_held_out_row(Twin twin, u64 replicate, int j) const {
    const u64 own = score(twin.original);
    u64 total = 0;
    TWINSGD_KEEP_LOOP
    for (u32 c = 0; c < kCandidates; ++c) {
      const u32 row = held_out_row(replicate, j, c);
      total += own + score(row);
      if (draw_wide({choice_key, replicate}, j, 1 + c, total) < own + score(row)) twin.replacement = row;
    }
    twin.factor *= double(total) / double(kCandidates * (own + score(twin.replacement)));
    return twin;
  }

  /// Without a pool, a replicate's points are its twins' replacements, then their originals.
  TWINSGD_HD Twin untilted_twin(u64 replicate, int j) const {
    u64 aimed[1] = {};
    if (weighted()) aim(replicate, j, aimed);
    const u32 slot = weighted() ? u32(aimed[0]) : draw({aim_key, replicate}, j, shape.slots);
    if (rows.size == 0) return {slot, u32(twins + j), u32(j)};
    return {slot, row_at(replicate, slot),
            split ? held_out_row(replicate, j, 0) : draw(replacement_stream(replicate), j, rows)};
  }

  TWINSGD_HD Twin make_twin(u64 replicate, int j) const {
    Twin twin = influence != nullptr ? tilted_twin(replicate, j) : untilted_twin(replicate, j);
    plan(twin);
    TWINSGD_NO_UNROLL
    for (u32 i = 0; i < estimates.count; ++i)
      twin.estimate_mass += estimates.slot(replicate, i, shape.slots) == twin.slot ? estimates.weight : 0;
    return twin;
  }

  TWINSGD_HD void plan(Twin& twin) const {
    order.visit([&]<class Order>(Order) {
      if constexpr (requires { &Order::planned_mass; })
        twin.planned_mass = weighted() ? Order::planned_mass(shape, weights, twin.slot) : 0;
    });
  }

  /// A test file's rows all count as 1.
  TWINSGD_HD u64 score(u64 row) const { return row < rows.size ? influence[row + 1] - influence[row] : 1; }
};

/// Estimate number r draws `points` slots from place 2 r points of its stream, and as many again if it is
/// normalised.
struct EstimatePlan {
  u32 points = 0;  ///< 0 if none is drawn.
  bool normalised = false;
  u64 every = 0;  ///< In updates; 0 for only before the first.
};

/// What a problem fixes of its samples and twins.
struct SampleDesign {
  u64 seed = 0;
  u32 n = 0;
  bool split = false;  ///< Whether the sample is n distinct rows of the pool, and the rest are held out.
  /// If not 0, a split holds out these rows of a test file instead. They are numbered after the pool's.
  u32 test_file_rows = 0;
  /// A split of more rows keeps no table of them for each replicate. At least Reshuffle::kMostInAWord.
  u32 most_counted_rows = 1 << 14;
  bool removes = false;                 ///< Whether a twin leaves its point out, and has no replacement.
  int twins = 1;                        ///< 0 when no metric needs one.
  std::vector<WeightPiece> importance;  ///< Empty for the plain estimator.
  double unaimed_share = 0;             ///< The chance that a weighted twin takes a uniform slot.
  EstimatePlan estimates;
  std::shared_ptr<const std::vector<u64>> influence;  ///< See Sampler. Points of a sweep share it.
};

/// A quarter of the twins go to the last estimates, as many as are quick to look through.
inline EstimateDraws estimate_draws(const SampleDesign& design, u32 batch) {
  constexpr u32 kMostDraws = 1 << 18;
  const auto [points, normalised, every] = design.estimates;
  const u32 each = normalised ? 2 * points : points;
  if (each == 0 || each > kMostDraws || design.importance.empty()) return {};
  const u64 rounds = every == 0 ? 1 : ceil_div(design.importance.back().start / batch, every);
  const auto aimed_at = u32(min_of<u64>(rounds, kMostDraws / each));
  const double others = double(design.importance.back().before) / (1 - design.unaimed_share);
  return {key_of(design.seed, Purpose::kEstimateSlot),
          (rounds - aimed_at) * 2 * points,
          aimed_at * each,
          each,
          2 * points,
          u64(others / 3 / aimed_at / each)};
}

/// `place` takes a vector and returns its address in the back end's memory, or null if it is empty.
template <class Place>
Sampler make_sampler(const SampleDesign& design, OrderKind order, u32 batch, u32 pool_rows, Place&& place) {
  const auto key = [&](Purpose purpose) { return key_of(design.seed, purpose); };
  const ImportanceWeights weights{place(design.importance),
                                  u32(max_of<std::size_t>(design.importance.size(), 1) - 1)};
  const double aimed = design.importance.empty() ? 0 : double(design.importance.back().before);
  return {key(Purpose::kIndex),
          key(Purpose::kSample),
          key(Purpose::kReplacement),
          key(Purpose::kAim),
          key(Purpose::kChoice),
          SampleShape::of(design.n, batch),
          Range::of(pool_rows),
          order,
          design.twins,
          weights,
          design.influence ? place(*design.influence) : nullptr,
          design.split,
          SampleShape::of(max_of(pool_rows, 1U), 1),
          design.test_file_rows,
          u64(aimed * design.unaimed_share / (1 - design.unaimed_share) / design.n),
          design.removes,
          estimate_draws(design, batch)};
}

}  // namespace twinsgd
