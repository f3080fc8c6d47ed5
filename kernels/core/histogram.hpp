// The reducer that counts the replicates' values in bins.
//
// A value's key is a whole number that rises with it. A bin holds the keys that agree but for their last
// `shift` bits, so histograms merge exactly, in any order, and can always be made coarser.
#pragma once

#include <algorithm>
#include <span>
#include <vector>
#include "kernels/core/moments.hpp"

namespace twinsgd {

/// That of a run that has diverged.
inline constexpr u64 kLastKey = ~u64(0);

TWINSGD_HD u64 key_of_value(double value) {
  if (!(abs_of(value) < 1e300)) return kLastKey;
  const u64 bits = value == 0 ? 0 : same_bits<u64>(value);
  return value < 0 ? ~bits : bits | u64(1) << 63;
}

inline double value_of_key(u64 key) {
  return key == kLastKey ? HUGE_VAL : same_bits<double>(key >> 63 != 0 ? key ^ u64(1) << 63 : ~key);
}

struct ValueBin {
  u64 least, largest;  ///< Of the keys that it holds.
  u64 count : 48;
  u64 cell : 16;
};

/// Joins the neighbours among one cell's sorted bins that are one bin at this shift.
inline void join_bins(std::vector<ValueBin>& bins, int shift) {
  std::size_t kept = 0;
  for (const ValueBin& bin : bins) {
    if (kept == 0 || bins[kept - 1].least >> shift != bin.least >> shift) {
      bins[kept++] = bin;
      continue;
    }
    bins[kept - 1].largest = std::max(bins[kept - 1].largest, bin.largest);
    bins[kept - 1].count += bin.count;
  }
  bins.resize(kept);
}

/// `shifts` has one for each cell.
inline std::vector<ValueBin> bins_of(const Observations& all, std::span<const int> shifts) {
  std::vector<ValueBin> bins, of_cell;
  std::vector<u64> keys(all.replicates);
  for (std::size_t cell = 0; cell < all.cells; ++cell) {
    for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = key_of_value(all.values[i * all.cells + cell]);
    std::sort(keys.begin(), keys.end());
    of_cell.clear();
    for (const u64 key : keys) of_cell.push_back({key, key, 1, u32(cell) & 0xFFFFU});
    join_bins(of_cell, shifts[cell]);
    bins.insert(bins.end(), of_cell.begin(), of_cell.end());
  }
  return bins;
}

}  // namespace twinsgd
