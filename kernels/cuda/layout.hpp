// How a problem is spread over GPU threads and memory. It depends on the problem alone, never on the
// wave, so neither does any rounding.
#pragma once

#include <bit>

#include "kernels/core/problem.hpp"

namespace twinsgd::gpu {

/// Where the base trajectory's points come from.
enum class Source {
  kNone,  ///< No base trajectory is needed.
  kPool,
  kFresh,   ///< Drawn in registers, which is faster than reading a cached sample from memory.
  kSample,  ///< Dense noise: the whole sample, coloured once.
  kWindow,  ///< Dense noise: the next kWindow updates' points, coloured together.
};

inline constexpr int kWindow = 64;
inline constexpr int kBundle = 4;       ///< Twins that one thread carries when they share a base.
inline constexpr u32 kPoolTile = 2048;  ///< Rows whose margins one product forms.
inline constexpr int kFitVectors = 7;

struct Layout {
  int stride;       ///< d, rounded up to a power of two that is at least 8.
  int width;        ///< Coordinates that one thread holds.
  int bundle;       ///< Twins that one thread holds.
  int bundles;      ///< Groups of threads that carry one replicate's twins.
  bool apart;       ///< Whether the base has a launch of its own. Otherwise each group repeats it.
  bool block_wide;  ///< Whether a margin is summed over more than a warp.
  Source source;
  u32 held_points;    ///< For kSample and kWindow.
  u64 panel;          ///< Replicates in every matrix product, counted from replicate 0.
  std::size_t bytes;  ///< Roughly, for one replicate.

  int lanes() const { return stride / width; }
  int base_copies() const { return apart ? 1 : bundles; }
};

inline Layout layout_of(const Problem& problem) {
  const Space& space = *problem.space;
  bool pool = false;
  bool linear = false;
  with_model(space.model, [&]<class Model>(Model) {
    pool = Model::kPool;
    linear = Model::kLinear;
  });
  const std::size_t real = problem.precision == Precision::kDouble ? 8 : 4;
  Layout layout{};
  layout.stride = int(std::bit_ceil(unsigned(std::max(space.d, 8))));
  // Every thread of a group repeats the link, so fewer, wider threads do less work where registers allow.
  const bool roomy =
      pool && problem.precision == Precision::kSingle && layout.stride > 8 && layout.stride <= 512;
  layout.width = roomy && (problem.twins <= 1 || layout.stride == 512) ? 16 : 8;
  layout.block_wide = pool && layout.lanes() > 32;
  layout.apart = linear && (problem.twins != 1 || !problem.asks_risk());
  const bool shared = pool && problem.twins > 1 && layout.width == 8 && !layout.block_wide;
  layout.bundle = layout.apart || shared ? kBundle : 1;
  layout.bundles = ceil_div(std::max(problem.twins, 1), layout.bundle);

  if (pool) {
    layout.source = Source::kPool;
  } else if (linear && !problem.asks_risk()) {
    layout.source = Source::kNone;
  } else if (space.colour.empty()) {
    layout.source = Source::kFresh;
  } else {
    const bool reused = !problem.single_pass && problem.n < problem.steps() && problem.n <= 4096;
    layout.source = reused ? Source::kSample : Source::kWindow;
    layout.held_points = reused ? problem.n : kWindow;
  }

  const std::size_t vectors =
      2 * layout.held_points + 2 * layout.bundles + 8 * std::size_t(problem.twins) + 8;
  layout.bytes = vectors * layout.stride * real + problem.twins * sizeof(Twin) + 16 * problem.cells() + 64;
  if (pool && problem.asks_of_sample())
    layout.bytes += 12 * std::size_t(problem.pool_rows()) + 8 * kFitVectors * space.d;
  bool multiplies = !space.colour.empty() || (pool && problem.asks_risk());
  for (int norm = 0; norm < kNorms; ++norm) multiplies |= problem.asks_dense_norm(norm);
  layout.panel = multiplies ? std::bit_floor(std::clamp<std::size_t>((64 << 20) / layout.bytes, 8, 1024)) : 1;
  return layout;
}

}  // namespace twinsgd::gpu
