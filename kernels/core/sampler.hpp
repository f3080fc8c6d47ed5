// The index stream, the sample, and which slot each twin replaces and with what weight.
// docs/methods.md proves that the weights are unbiased.
#pragma once

#include "kernels/core/random.hpp"

namespace twinsgd {

inline constexpr u32 kNoSlot = 0xFFFFFFFF;

/// Updates from `start` to the next piece's start, each aimed at with integer weight `weight`.
struct AimPiece {
  u64 start;
  u64 weight;
  u64 before;  ///< The total weight of all earlier updates.
};

struct Twin {
  u32 slot = kNoSlot;
  u32 original = 0;     ///< Where the base's point in that slot is, among the replicate's points.
  u32 replacement = 0;  ///< Where the twin's point is.
  double factor = 1;    ///< Undoes the tilt towards influential rows.
  u64 mass = 0;         ///< The total aim weight of its hits so far; 0 until the first.
};

/// The last of `count` ascending values, the first of them 0, that is at most `target`.
template <class ValueAt>
TWINSGD_HD u32 last_at_most(u32 count, u64 target, ValueAt value_at) {
  u32 low = 0;
  while (count > 1) {
    const u32 half = count / 2;
    low += value_at(low + half) <= target ? half : 0;
    count -= half;
  }
  return low;
}

struct Sampler {
  static constexpr u32 kCandidates = 8;

  Key index_key, sample_key, replacement_key, aim_key, choice_key;
  Range slots;  ///< n
  Range rows;   ///< The pool's size, or 0.
  bool single_pass;
  int twins;
  const AimPiece* pieces;  ///< Null for the plain estimator. One more piece closes the list.
  u32 piece_count;
  const u64* influence;  ///< Running totals of the rows' scores, from 0; null for no tilt.

  TWINSGD_HD Stream index_stream(u64 replicate) const { return {index_key, replicate}; }
  TWINSGD_HD Stream sample_stream(u64 replicate) const { return {sample_key, replicate}; }
  TWINSGD_HD Stream replacement_stream(u64 replicate) const { return {replacement_key, replicate}; }

  TWINSGD_HD u32 slot_at(u64 replicate, u64 k) const {
    return single_pass ? u32(k) : draw(index_stream(replicate), k, slots);
  }
  TWINSGD_HD u32 row_at(u64 replicate, u32 slot) const { return draw(sample_stream(replicate), slot, rows); }

  TWINSGD_HD const AimPiece& piece_of(u64 k) const {
    return pieces[last_at_most(piece_count, k, [this](u32 i) { return pieces[i].start; })];
  }

  /// What a hit at update k adds to a twin's mass.
  TWINSGD_HD u64 hit_mass(u64 k) const { return pieces == nullptr ? 1 : piece_of(k).weight; }

  /// The aim weight of the updates still to come after t.
  TWINSGD_HD u64 mass_after(u64 t) const {
    if (pieces == nullptr || single_pass) return 0;
    const AimPiece& piece = piece_of(t);
    return pieces[piece_count].before - piece.before - (t - piece.start) * piece.weight;
  }

  /// The twin's share of its replicate's value: factor / (n m + 1 - Q_t) / twins.
  TWINSGD_HD double share(const Twin& twin, u64 mass_to_come) const {
    if (pieces == nullptr) return 1.0 / twins;
    return twin.factor * double(pieces[piece_count].before) /
           ((double(slots.size) * double(twin.mass) + double(mass_to_come)) * twins);
  }

  /// The slots of `Count` updates drawn from twin j's stratum. Over all j, each unit of weight is equally
  /// likely.
  template <int Count>
  TWINSGD_HD void aim(u64 replicate, int j, u64 (&out)[Count]) const {
    const u64 total = pieces[piece_count].before;
    draw_each_wide({aim_key, replicate}, j, total, out);
    for (u64& value : out) {
      const u64 position = (j * total + value) / twins;
      const AimPiece& piece =
          pieces[last_at_most(piece_count, position, [this](u32 i) { return pieces[i].before; })];
      value = piece.start + (position - piece.before) / piece.weight;
    }
    if (!single_pass) draw_each(index_stream(replicate), out, slots);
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
    draw_each(sample_stream(replicate), row, rows);
    for (u32 c = 0; c < kCandidates; ++c) running[c + 1] = running[c] + score(row[c]) + typical;
    const u64 ticket = draw_wide({choice_key, replicate}, j, 0, running[kCandidates]);
    const u32 kept = last_at_most(kCandidates, ticket, [&](u32 c) { return running[c]; });
    const u64 own = score(row[kept]);

    const u64 flat = own * rows.size;
    const u64 v = draw_wide(replacement_stream(replicate), j, 0, flat + total);
    const u32 other =
        v < flat ? u32(v / own) : last_at_most(rows.size, v - flat, [this](u32 i) { return influence[i]; });
    const double factor = double(running[kCandidates]) / double(kCandidates * (own + typical)) *
                          double(flat + total) / (double(rows.size) * double(own + score(other)));
    return {u32(slot[kept]), u32(row[kept]), other, factor, 0};
  }

  /// Without a pool, a replicate's points are its twins' replacements, then their originals.
  TWINSGD_HD Twin make_twin(u64 replicate, int j) const {
    if (influence != nullptr) return tilted_twin(replicate, j);
    u64 aimed[1] = {};
    if (pieces != nullptr) aim(replicate, j, aimed);
    const u32 slot = pieces == nullptr ? draw({aim_key, replicate}, j, slots) : u32(aimed[0]);
    if (rows.size == 0) return {slot, u32(twins + j), u32(j), 1, 0};
    return {slot, row_at(replicate, slot), draw(replacement_stream(replicate), j, rows), 1, 0};
  }

  TWINSGD_HD u64 score(u64 row) const { return influence[row + 1] - influence[row]; }
};

}  // namespace twinsgd
